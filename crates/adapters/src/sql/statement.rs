//! SQL with named parameters, as each database wants it. No value ever becomes a part of its text.

use std::sync::Arc;

use expr::{Part, Place};
use model::Setup;

use super::Driver;
use super::value::Type;

/// SQLite's other statements can reach files outside the `file_roots`.
const SQLITE_VERBS: [&str; 10] =
    ["SELECT", "VALUES", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP"];

#[derive(Debug, Clone)]
pub(super) struct Statement {
    driver: Driver,
    /// The text before each parameter, and after the last.
    pieces: Vec<String>,
    /// The parameters, each as often as it stands there.
    pub names: Vec<String>,
    /// The words outside quotes and comments, in upper case.
    words: Vec<String>,
    /// In the database's own form. It is there once the parameters' types are known.
    pub sql: Arc<str>,
}

impl Statement {
    /// `setup` is at the setting.
    pub fn new(text: &str, driver: Driver, setup: &Setup) -> Option<Statement> {
        let template = setup.template(text);
        if template.parts().iter().any(|part| matches!(part, Part::Value(value) if value.fixed().is_none())) {
            return setup.check(Err(
                "a message's values cannot be written into SQL; put `:name` there, and give the value in `parameters`",
            ));
        }
        // It did not compile, which has been reported.
        if template.parts().is_empty() && !text.is_empty() {
            return None;
        }
        setup.check(Statement::parse(&setup.check(template.fixed(Place::Setting)?)?, driver))
    }

    pub fn parse(text: &str, driver: Driver) -> Result<Statement, String> {
        let (mut pieces, mut names, mut words) = (vec![String::new()], vec![], vec![]);
        let (mut rest, mut has_ended, mut after_word) = (text, false, false);
        while let Some(first) = rest.chars().next() {
            let comment = comment_length(rest, driver);
            let is_blank = comment.is_some() || first.is_whitespace();
            if has_ended && !is_blank && first != ';' {
                return Err("this is more than one statement; a send port takes several as `statements`".into());
            }
            // As in `a[1:n]`, a colon that follows a word starts no name.
            let name = rest
                .strip_prefix(':')
                .filter(|name| !after_word && name.starts_with(|c: char| c.is_alphabetic() || c == '_'));
            let word = word_length(rest);
            let escapes = driver == Driver::Mysql || after_word && words.last().is_some_and(|word| word == "E");
            let length = match (comment, name, first) {
                (Some(length), ..) => length,
                (_, Some(name), _) => 1 + word_length(name),
                (.., ':') if rest.starts_with("::") => 2,
                (.., '\'' | '"' | '`') => quoted_length(rest, first, escapes && first != '`')?,
                (.., '[') if driver == Driver::Sqlite => quoted_length(rest, ']', false)?,
                (.., '$') if driver == Driver::Postgres && !after_word => dollar_length(rest)?,
                (.., '?') if driver != Driver::Postgres => return Err(NAMED.into()),
                (.., '$' | '@') if driver == Driver::Sqlite && !after_word => return Err(NAMED.into()),
                _ => word.max(first.len_utf8()),
            };
            let token;
            (token, rest) = rest.split_at(length);
            has_ended |= first == ';';
            after_word = word > 0;
            words.extend(after_word.then(|| token.to_uppercase()));
            if name.is_some() {
                names.push(token[1..].into());
                pieces.push(String::new());
            } else if let Some(piece) = pieces.last_mut().filter(|_| !has_ended) {
                piece.push_str(token);
            }
        }
        let verb = words.first().ok_or("there is no SQL here")?;
        if ["BEGIN", "START", "COMMIT", "ROLLBACK", "END"].contains(&&**verb) {
            return Err("Wharf begins and ends transactions itself; `statements` run in one".into());
        }
        if driver == Driver::Sqlite && !SQLITE_VERBS.contains(&&**verb) {
            return Err(format!("a port cannot run {verb} on SQLite"));
        }
        Ok(Statement { driver, pieces, names, words, sql: "".into() })
    }

    /// `types` has one for each of `names`.
    pub fn typed(mut self, types: impl IntoIterator<Item = Type>) -> Statement {
        let marks = types.into_iter().enumerate().map(|(index, kind)| match self.driver {
            Driver::Postgres => super::postgres::placeholder(index + 1, kind),
            Driver::Mysql | Driver::Sqlite => "?".into(),
        });
        let marks = marks.chain([String::new()]);
        self.sql = self.pieces.iter().zip(marks).map(|(piece, mark)| piece.clone() + &mark).collect::<String>().into();
        self
    }

    pub fn verb(&self) -> &str {
        &self.words[0]
    }

    pub fn is_ordered(&self) -> bool {
        self.words.windows(2).any(|pair| pair == ["ORDER", "BY"])
    }

    /// Whether a `LIMIT` or `FETCH` of it ends a result at this many rows.
    pub fn may_be_cut_at(&self, rows: usize) -> bool {
        let limits =
            self.words.iter().enumerate().filter(|(_, word)| ["LIMIT", "FIRST", "NEXT"].contains(&word.as_str()));
        // MySQL puts an offset first.
        limits.flat_map(|(at, _)| self.words[at + 1..].iter().take(2)).any(|word| word.parse() == Ok(rows))
    }

    /// Whether a word of it changes rows. `FOR UPDATE` only locks them.
    pub fn writes(&self) -> bool {
        let is_write = |(index, word): (usize, &String)| match &**word {
            "UPDATE" => index == 0 || !["FOR", "KEY"].contains(&&*self.words[index - 1]),
            word => ["INSERT", "DELETE", "MERGE"].contains(&word),
        };
        self.verb() == "REPLACE" || self.words.iter().enumerate().any(is_write)
    }
}

const NAMED: &str = "parameters have names here, and are written like `:id`";

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

fn comment_length(text: &str, driver: Driver) -> Option<usize> {
    let is_line = match driver {
        Driver::Mysql => {
            text.starts_with('#') || text.strip_prefix("--").is_some_and(|rest| rest.starts_with(char::is_whitespace))
        }
        _ => text.starts_with("--"),
    };
    if is_line {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    text.strip_prefix("/*")?;
    let (bytes, mut depth, mut at) = (text.as_bytes(), 1, 2);
    while depth > 0 && at < bytes.len() {
        match &bytes[at..] {
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            [b'/', b'*', ..] if driver == Driver::Postgres => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

/// A doubled quote reads as two quoted texts, which comes to the same.
fn quoted_length(text: &str, close: char, escapes: bool) -> Result<usize, String> {
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == close {
            return Ok(at + 1);
        }
        if letter == '\\' && escapes {
            letters.next();
        }
    }
    Err(format!("the quote at {} is never closed", expr::quote(text)))
}

fn dollar_length(text: &str) -> Result<usize, String> {
    let tag = text.get(..word_length(&text[1..]) + 2).filter(|tag| tag.ends_with('$')).ok_or(NAMED)?;
    let inside =
        text[tag.len()..].find(tag).ok_or_else(|| format!("the quote at {} is never closed", expr::quote(text)))?;
    Ok(inside + 2 * tag.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use Driver::{Mysql, Postgres, Sqlite};

    #[test]
    fn only_names_outside_quotes_and_comments_are_parameters() {
        let cases = [
            (Postgres, "SELECT :a::int, ':b', \":c\", $x$ :d $x$, t[1:n] /* /* :e */ :f */, 'x\\', :g -- :h", "a g"),
            (Postgres, r"SELECT E'\':a', j ? 'k', :größe;  -- end", "größe"),
            (Mysql, "SELECT '\\':a', `:b`, @x := :c, 1--:d # :e", "c d"),
            (Sqlite, "SELECT [:a], 'it''s :b', :c, :c", "c c"),
        ];
        for (driver, text, names) in cases {
            assert_eq!(Statement::parse(text, driver).unwrap().names.join(" "), names, "{text}");
        }
        let typed = Statement::parse("SELECT :a, :b;", Mysql).unwrap().typed([Type::Text; 2]);
        assert_eq!(&*typed.sql, "SELECT ?, ?");
    }

    #[test]
    fn what_would_not_run_as_written_is_refused() {
        let cases = [
            (Postgres, "SELECT 1; SELECT 2", "more than one"),
            (Postgres, "SELECT $1", "have names"),
            (Mysql, "SELECT ?", "have names"),
            (Mysql, "SELECT 'a", "never closed"),
            (Sqlite, "/* */ attach 'x' AS y", "cannot run ATTACH"),
            (Sqlite, "SELECT 1; VACUUM INTO 'x'", "more than one"),
            (Postgres, "begin", "transactions"),
            (Sqlite, " -- nothing", "no SQL"),
        ];
        for (driver, text, cause) in cases {
            assert!(Statement::parse(text, driver).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn nothing_but_the_parameters_changes() {
        let mut random = fastrand::Rng::with_seed(7);
        let bits = [":", "a", "é", "'", "\"", "`", "$", "\\", "-", "/", "*", "\n", " ", "[", "]", "#", "E"];
        for _ in 0..20_000 {
            let text: String =
                ["SELECT "].into_iter().chain((0..12).map(|_| bits[random.usize(..bits.len())])).collect();
            let Ok(read) = Statement::parse(&text, [Postgres, Mysql, Sqlite][random.usize(..3)]) else { continue };
            let names = read.names.iter().map(|name| format!(":{name}")).chain([String::new()]);
            assert_eq!(
                read.pieces.iter().zip(names).map(|(piece, name)| piece.clone() + &name).collect::<String>(),
                text
            );
        }
    }
}
