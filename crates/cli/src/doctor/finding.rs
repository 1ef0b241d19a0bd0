//! One thing that is wrong.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Programs fail because of it.
    Fault,
    /// It may be what the user wants.
    Warning,
}

#[derive(Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// A name for scripts, which `docs/troubleshooting.md` lists.
    pub kind: &'static str,
    pub driver: Option<String>,
    /// What failed.
    pub title: String,
    pub evidence: Vec<String>,
    /// What to do.
    pub advice: String,
    /// A shell command that follows the advice.
    pub command: Option<String>,
}

impl Finding {
    pub fn fault(
        kind: &'static str,
        title: impl Into<String>,
        evidence: Vec<String>,
        advice: impl Into<String>,
    ) -> Self {
        let (title, advice) = (title.into(), advice.into());
        Self {
            severity: Severity::Fault,
            kind,
            driver: None,
            title,
            evidence,
            advice,
            command: None,
        }
    }

    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn with_command(self, command: impl Into<Option<String>>) -> Self {
        Self { command: command.into(), ..self }
    }
}

/// A word as a shell must be given it.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| format!("{word:?}"), String::from)
}
