//! JSON's numbers.

use super::xml_scan::{Cursor, Scan};

/// Moves past a number.
#[inline]
pub(crate) fn number(cursor: &mut Cursor<'_>) -> Scan<()> {
    let digits = |cursor: &mut Cursor<'_>| {
        let count = cursor.text.as_bytes()[cursor.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        cursor.at += count;
        if count == 0 { cursor.expected("a digit") } else { Ok(()) }
    };
    cursor.eat("-");
    if !cursor.eat("0") {
        digits(cursor)?;
    }
    if cursor.eat(".") {
        digits(cursor)?;
    }
    if matches!(cursor.peek(), Some(b'e' | b'E')) {
        cursor.at += 1;
        let _ = cursor.eat("+") || cursor.eat("-");
        digits(cursor)?;
    }
    Ok(())
}
