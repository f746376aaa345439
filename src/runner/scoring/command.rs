//! A check that a configured program makes.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Graded, Subject, verdict::verdict_in_json};
use crate::{
    Error, Result,
    config::Config,
    model::{Verdict, json_line},
    runner::{
        how_to_define,
        process::{Program, readable},
        within,
    },
};

pub struct CommandCheck {
    pub program: Program,
    timeout: Duration,
}

impl CommandCheck {
    pub fn new(config: &Config, name: &str) -> Result<Self> {
        let settings = config.commands.get(name).ok_or_else(|| {
            Error::not_found(format!("a check names the command `{name}`, which is not configured"))
                .hint(how_to_define("commands", name, config.commands.keys()))
        })?;
        Ok(Self { program: Program::new(&settings.command, config.project()), timeout: settings.timeout_s.0 })
    }

    pub async fn run(&self, subject: Subject<'_>, criterion: &str) -> Graded {
        let graded = within(self.timeout, "the check", self.try_run(subject, criterion)).await;
        graded.unwrap_or_else(|error| Graded {
            fault: Some(error.kind),
            ..Graded::error(criterion, error.message)
        })
    }

    async fn try_run(&self, subject: Subject<'_>, criterion: &str) -> Result<Graded> {
        let Subject { case, response, repeat, sandbox } = subject;
        let question = json!({
            "case_id": case.case_id, "repeat": repeat, "criterion": criterion, "input": case.input,
            "context": case.context, "expected": case.expected, "output": response.output,
            "retrieved": response.context, "end_state": response.end_state, "sandbox": sandbox.and_then(|path| path.to_str()),
        });
        let exited = self.program.run(&json_line(&question)?, sandbox).await?;
        let by_status = match exited.status.code() {
            Some(code @ (0 | 1)) => Verdict::of(code == 0),
            _ => return Err(exited.failure(&format!("`{}`", self.program.name()))),
        };
        let Ok(reply @ Value::Object(_)) = serde_json::from_slice(&exited.stdout) else {
            let said = [readable(&exited.stdout), exited.log].into_iter().find(|text| !text.is_empty());
            let mut graded = Graded::new(criterion, by_status);
            graded.text.reason = said;
            return Ok(graded);
        };
        let stated = verdict_in_json(&reply)
            .ok_or_else(|| Error::new(format!("the check's JSON has no verdict of PASS or FAIL: {reply}")))?;
        let mut graded = Graded::new(criterion, if by_status == Verdict::Pass { stated } else { by_status });
        graded.score.value = reply["value"].as_f64();
        graded.text.reason = reply["reason"].as_str().map(Into::into);
        Ok(graded)
    }
}
