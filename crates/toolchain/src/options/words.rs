//! Splits an option string into words.
//!
//! The specification leaves quoting open, so this follows what programs expect from other drivers.
//! Quotes group and are removed, as in a shell. Unlike in a shell, `-DC='x'` keeps its character
//! literal, the apostrophe of `/home/o'neil` is a letter, and a backslash is special only before a
//! double quote or a space.

use super::OptionError;

pub fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let (word, after) = first_word(rest)?;
        words.push(word);
        rest = after.trim_ascii_start();
    }
    Ok(words)
}

fn first_word(mut rest: &str) -> Result<(String, &str), OptionError> {
    let mut word = String::new();
    let mut open_quote = None;
    while let Some(letter) = rest.chars().next() {
        let here = rest;
        rest = &rest[letter.len_utf8()..];
        match letter {
            '\\' if rest.starts_with(['"', ' ']) => {
                word.push_str(&rest[..1]);
                rest = &rest[1..];
            }
            '"' => open_quote = open_quote.xor(Some(here)),
            _ if open_quote.is_some() => word.push(letter),
            _ if letter.is_ascii_whitespace() => break,
            '\'' => {
                let (text, after) = single_quoted(&word, here);
                word.push_str(text);
                rest = after;
            }
            _ => word.push(letter),
        }
    }
    match open_quote {
        Some(place) => Err(OptionError::OpenQuote(place.chars().take(40).collect())),
        None => Ok((word, rest)),
    }
}

/// What the single quote that starts `text` adds to `word`, and the text after that.
fn single_quoted<'a>(word: &str, text: &'a str) -> (&'a str, &'a str) {
    let literal = match text.as_bytes() {
        _ if !word.contains('=') => 0,
        [_, b'\\', _, b'\'', ..] => 4,
        [_, b'\\', _, _, b'\'', ..] => 5,
        [_, b'\\', _, _, _, b'\'', ..] => 6,
        [_, _, b'\'', ..] => 3,
        _ => 0,
    };
    let may_open = matches!(word, "" | "-D" | "-I" | "-U") || word.ends_with('=');
    match text[1..].split_once('\'') {
        Some(parts) if may_open && literal == 0 => parts,
        _ => text.split_at(literal.max(1)),
    }
}

#[cfg(test)]
mod tests {
    use super::{OptionError, split};

    #[test]
    fn quoting_follows_what_programs_expect() {
        let cases: &[(&str, &[&str])] = &[
            (r#"-I "my kernels -g v2" -w"#, &["-I", "my kernels -g v2", "-w"]),
            (r#"-DSUM="1 + 2""#, &["-DSUM=1 + 2"]),
            (r#"-DTEXT=\"hi\" -DB="\"a b\"""#, &[r#"-DTEXT="hi""#, r#"-DB="a b""#]),
            (r"-I'a b' -DT='unsigned int'", &["-Ia b", "-DT=unsigned int"]),
            (r"-DC='x' -DN='\n' -DS=' '", &["-DC='x'", r"-DN='\n'", "-DS=' '"]),
            (r"-I/o'neil -I/d'arc", &["-I/o'neil", "-I/d'arc"]),
            (r"-Imy\ kernels -Ié\x", &["-Imy kernels", r"-Ié\x"]),
        ];
        for (text, words) in cases {
            assert_eq!(split(text).unwrap(), *words);
        }
    }

    #[test]
    fn an_open_quote_is_refused() {
        assert_eq!(split(r#"-I "a b"#), Err(OptionError::OpenQuote(r#""a b"#.into())));
    }
}
