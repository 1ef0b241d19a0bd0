//! A shorthand for tests: an operand may be an instruction in brackets.
//!
//! `store.global.4 [ptradd.4:ptr out id] [trunc:i32 id]` stands for three lines of the text form.

/// Gives each `[OPERATION:TYPE OPERANDS]` a line of its own.
pub fn flatten(text: &str) -> String {
    let (mut out, mut count) = (String::new(), 0);
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'))
    {
        let mut line = line.to_string();
        while let Some(end) = line.find(']') {
            let start = line[..end].rfind('[').unwrap();
            let (op, rest) = line[start + 1..end].split_once(':').unwrap();
            let (ty, operands) = rest.split_once(' ').unwrap_or((rest, ""));
            count += 1;
            out += &format!("t{count}: {ty} = {op} {operands}\n");
            line.replace_range(start..=end, &format!("t{count}"));
        }
        out += &format!("{line}\n");
    }
    out
}
