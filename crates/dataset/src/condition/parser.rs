//! Reads a cut as ROOT or Python would spell it.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use caloscope_core::{Error, Result, invalid, refuse};
use caloscope_io::BranchValue;

use super::{Term, Test};

const MAX_NESTING: usize = 64;
const UNEQUAL: &[Ordering] = &[Less, Greater];

/// The longer signs come first.
const COMPARISONS: [(&str, &[Ordering]); 7] = [
    ("==", &[Equal]),
    ("!=", UNEQUAL),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
    ("=", &[Equal]),
];

struct Parser<'a> {
    rest: &'a str,
    names: Vec<String>,
    nesting: usize,
}

/// Gives the names of its branches too.
pub fn parse(text: &str) -> Result<(Test, Vec<String>)> {
    let mut parser = Parser { rest: text, names: Vec::new(), nesting: 0 };
    let test = parser.any()?;
    if !parser.rest.trim().is_empty() {
        return Err(parser.expected("&&, || or the end"));
    }
    if parser.names.is_empty() {
        refuse!("the cut names no branch. Give one such as \"Cherenkov == 1 && trigger > 0\"");
    }
    Ok((test, parser.names))
}

fn is_of_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_.".contains(letter)
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        let place = match self.rest.trim() {
            "" => "at its end".to_owned(),
            rest => format!("before {:?}", rest.chars().take(30).collect::<String>()),
        };
        invalid!(
            "the cut needs {what} {place}. It compares branches with plain numbers, as in \"Cherenkov == 1 && trigger > 0\""
        )
    }

    /// Passes over the first of these signs or words that comes next.
    fn take(&mut self, spellings: &[&str]) -> bool {
        self.rest = self.rest.trim_start();
        let comes_next = |spelling: &&&str| {
            self.rest.split_at_checked(spelling.len()).is_some_and(|(start, after)| {
                start.eq_ignore_ascii_case(spelling)
                    && !(spelling.starts_with(is_of_name) && after.starts_with(is_of_name))
            })
        };
        spellings.iter().find(comes_next).map(|spelling| self.rest = &self.rest[spelling.len()..]).is_some()
    }

    fn any(&mut self) -> Result<Test> {
        let mut tests = vec![self.all()?];
        while self.take(&["||", "or"]) {
            tests.push(self.all()?);
        }
        Ok(Test::Any(tests))
    }

    fn all(&mut self) -> Result<Test> {
        let mut tests = vec![self.single()?];
        while self.take(&["&&", "and"]) {
            tests.push(self.single()?);
        }
        Ok(Test::All(tests))
    }

    fn single(&mut self) -> Result<Test> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            refuse!("the cut is nested more than {MAX_NESTING} deep");
        }
        let test = if self.take(&["!", "not"]) {
            Test::Not(Box::new(self.single()?))
        } else if let Some(term) = self.term_in_brackets() {
            self.comparisons(term)?
        } else if self.take(&["("]) {
            let test = self.any()?;
            self.take(&[")"]).then_some(test).ok_or_else(|| self.expected("a )"))?
        } else {
            let term = self.term()?;
            self.comparisons(term)?
        };
        self.nesting -= 1;
        Ok(test)
    }

    /// C needs the brackets in `(trigger & 4) != 0`.
    fn term_in_brackets(&mut self) -> Option<Term> {
        let (start, known) = (self.rest, self.names.len());
        let term = self.take(&["("]).then(|| self.term().ok()).flatten().filter(|_| self.take(&[")"]));
        if term.is_none() {
            self.rest = start;
            self.names.truncate(known);
        }
        term
    }

    /// They may be chained, as in `0 < x < 5`. A term by itself passes unless it is zero.
    fn comparisons(&mut self, mut term: Term) -> Result<Test> {
        let mut tests = Vec::new();
        while let Some((_, orders)) = COMPARISONS.into_iter().find(|(sign, _)| self.take(&[sign])) {
            let next = self.term()?;
            tests.push(Test::Compare(std::mem::replace(&mut term, next.clone()), orders, next));
        }
        if tests.is_empty() {
            tests.push(Test::Compare(term, UNEQUAL, Term::Constant(BranchValue::Integer(0))));
        }
        Ok(Test::All(tests))
    }

    fn term(&mut self) -> Result<Term> {
        if let Some(text) = self.quoted(&["'", "\""])? {
            return Ok(Term::Constant(BranchValue::Text(text.to_owned())));
        }
        if let Some(value) = ["false", "true"].iter().position(|flag| self.take(&[flag])) {
            return Ok(Term::Constant(BranchValue::Integer(value as i64)));
        }
        if self.rest.starts_with(|letter: char| letter.is_ascii_digit() || "+-.".contains(letter)) {
            return self.number().map(Term::Constant);
        }
        let name = match self.quoted(&["`"])? {
            Some(name) => name,
            None => self.word(is_of_name),
        };
        if name.is_empty() {
            return Err(self.expected("a branch or a number"));
        }
        let place = self.names.iter().position(|known| known == name).unwrap_or(self.names.len());
        if place == self.names.len() {
            self.names.push(name.to_owned());
        }
        let item = self.take(&["["]).then(|| self.item()).transpose()?;
        let has_bits = !self.rest.trim_start().starts_with("&&") && self.take(&["&"]);
        Ok(Term::Branch { place, item, bits: has_bits.then(|| self.integer()).transpose()? })
    }

    fn item(&mut self) -> Result<usize> {
        let item = self.integer()?.try_into().ok();
        item.filter(|_| self.take(&["]"])).ok_or_else(|| self.expected("an index from 0 and a ]"))
    }

    fn quoted(&mut self, marks: &[&str]) -> Result<Option<&'a str>> {
        let Some(mark) = marks.iter().find(|mark| self.take(&[mark])) else { return Ok(None) };
        let (text, rest) =
            self.rest.split_once(mark).ok_or_else(|| invalid!("the cut has a {mark} that is not closed"))?;
        self.rest = rest;
        Ok(Some(text))
    }

    fn word(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let word;
        (word, self.rest) = rest.split_at(rest.find(|letter| !belongs(letter)).unwrap_or(rest.len()));
        word
    }

    fn number(&mut self) -> Result<BranchValue> {
        let start = self.rest;
        let word = self.word(|letter| is_of_name(letter) || "+-".contains(letter));
        let integer = word.strip_prefix("0x").map_or(word.parse(), |digits| i64::from_str_radix(digits, 16));
        let number = integer.ok().map(BranchValue::Integer).or(word.parse().ok().map(BranchValue::Float));
        number.ok_or_else(|| {
            self.rest = start;
            self.expected("a number without a unit")
        })
    }

    fn integer(&mut self) -> Result<i64> {
        let start = self.rest;
        let Ok(BranchValue::Integer(integer)) = self.number() else {
            self.rest = start;
            return Err(self.expected("a whole number"));
        };
        Ok(integer)
    }
}
