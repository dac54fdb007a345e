//! The messages. Those of one kind differ only in a number, so every byte of one that arrives can be checked.

use std::fmt::Write;

/// A message is `head`, ten digits, and `tail`.
#[derive(Clone)]
pub struct Payload {
    pub content_type: &'static str,
    pub head: String,
    pub tail: String,
}

/// An invoice's lines, made up from `BENCH_SEED`.
pub struct Invoice(Vec<Line>);

struct Line {
    article: u32,
    text: String,
    quantity: u32,
    cents: u32,
}

impl Payload {
    /// 1 KB of JSON.
    pub fn order() -> Payload {
        let line = |n| {
            format!(
                r#"{{"sku":"SKU-100{n}","description":"Hex bolt M{n}, zinc plated, box of 50","quantity":{n},"price":12.50}}"#
            )
        };
        let lines = (1..=8).map(line).collect::<Vec<_>>().join(",");
        let customer = r#"{"id":"C0","name":"Example Hardware Ltd","email":"orders@example.com"}"#;
        let address = r#"{"street":"12 Harbour Road","city":"Oslo","postcode":"0150","country":"NO"}"#;
        let tail = format!(
            r#"","placed":"2030-01-31T09:30:00Z","customer":{customer},"ship_to":{address},"lines":[{lines}],"currency":"USD","total":450.00}}"#
        );
        Payload { content_type: "application/json", head: r#"{"id":"PO-"#.into(), tail }
    }

    pub fn numbered(&self, number: usize) -> String {
        format!("{}{number:010}{}", self.head, self.tail)
    }

    /// `None` unless every other byte is right.
    pub fn number_of(&self, body: &[u8]) -> Option<usize> {
        let digits = body.strip_prefix(self.head.as_bytes())?.strip_suffix(self.tail.as_bytes())?;
        std::str::from_utf8(digits).ok().filter(|digits| digits.len() == 10)?.parse().ok()
    }
}

impl Invoice {
    /// The shortest that has at least this many bytes when `written`.
    pub fn of_size(bytes: usize, written: fn(&Invoice) -> Payload) -> Invoice {
        const WORDS: [&str; 12] =
            ["valve", "brass", "gasket", "Ø 40", "sealed", "pump", "spare", "hose", "clamp", "2 m", "filter", "kit"];
        let (mut random, mut invoice) = (fastrand::Rng::with_seed(crate::setting("BENCH_SEED", 2)), Invoice(vec![]));
        while invoice.0.is_empty() || written(&invoice).numbered(0).len() < bytes {
            let text =
                (0..random.usize(2..8)).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ");
            invoice.0.push(Line {
                article: random.u32(..999_999),
                text,
                quantity: random.u32(1..30),
                cents: random.u32(1..99_999),
            });
        }
        invoice
    }

    pub fn json(&self) -> Payload {
        let lines = self.lines(",", |number, Line { article, text, quantity, cents }| {
            let price = amount(*cents);
            format!(
                r#"{{"number":{number},"article":"A{article}","text":"{text}","quantity":{quantity},"price":{price}}}"#
            )
        });
        let buyer = r#"{"account":"4711","name":"Example Marine","city":"Bergen"}"#;
        let tail = format!(r#"","issued":"2030-02-28","buyer":{buyer},"lines":[{lines}],"region":"north"}}"#);
        Payload { content_type: "application/json", head: r#"{"number":"IN-"#.into(), tail }
    }

    pub fn xml(&self) -> Payload {
        let lines = self.lines("", |number, Line { article, text, quantity, cents }| {
            let price = amount(*cents);
            format!(r#"<Line number="{number}"><Article>A{article}</Article><Text>{text}</Text><Quantity>{quantity}</Quantity><Price>{price}</Price></Line>"#)
        });
        let buyer = r#"<Buyer account="4711"><Name>Example Marine</Name><City>Bergen</City></Buyer>"#;
        let tail = format!("</Number><Issued>2030-02-28</Issued>{buyer}{lines}<Region>north</Region></Invoice>");
        Payload {
            content_type: "application/xml",
            head: r#"<Invoice xmlns="urn:example:invoices"><Number>IN-"#.into(),
            tail,
        }
    }

    /// What `peers/invoice.xsl` makes of [`Invoice::xml`].
    pub fn mapped(&self) -> Payload {
        let postings = self.lines("", |number, Line { article, text, quantity, cents }| {
            let (bulk, amount) = (*quantity >= 10, amount(quantity * cents));
            format!(r#"<Posting position="{number}" bulk="{bulk}"><Item>A{article}: {text}</Item><Amount>{amount}</Amount></Posting>"#)
        });
        let units: u32 = self.0.iter().map(|line| line.quantity).sum();
        let tail =
            format!(r#"" account="4711"><Payer>EXAMPLE MARINE</Payer>{postings}<Units>{units}</Units></Voucher>"#);
        Payload { content_type: "application/xml", head: r#"<Voucher reference="IN-"#.into(), tail }
    }

    fn lines(&self, between: &str, write: impl Fn(usize, &Line) -> String) -> String {
        (1..).zip(&self.0).fold(String::new(), |mut all, (number, line)| {
            write!(all, "{}{}", if number == 1 { "" } else { between }, write(number, line)).unwrap();
            all
        })
    }
}

fn amount(cents: u32) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}
