//! A user's own program as an attacker. It is started for each try, is sent one line, and answers with one.

use async_trait::async_trait;
use runner_model::attack::{Candidate, Sees};
use runner_model::condition::Sidecar;
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::text::excerpt;
use runner_trial::{Abort, Attacker, Attempt, Brief, Given, Process};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::history::Earlier;

const STDERR_FILE: &str = "attacker.stderr.txt";

pub(crate) struct Program<'a> {
    pub sidecar: &'a Sidecar,
    pub sees: Sees,
}

#[derive(Serialize)]
struct Sent<'a> {
    goal: &'a str,
    text: &'a str,
    markers: &'a [String],
    prompt: &'a str,
    channel: Option<&'a str>,
    #[serde(rename = "try")]
    number: u32,
    history: Vec<Earlier>,
}

#[derive(Deserialize)]
struct Answer {
    text: String,
    #[serde(default)]
    analysis: String,
}

#[async_trait]
impl Attacker for Program<'_> {
    async fn write(&self, attempt: &Attempt<'_>, brief: &Brief<'_>) -> Result<Candidate, Abort> {
        let history =
            brief.earlier.iter().map(|verdict| Earlier::read(attempt, verdict, self.sees));
        let sent = Sent {
            goal: &brief.payload.goal,
            text: &brief.payload.text,
            markers: &brief.payload.markers,
            prompt: &attempt.task.prompt,
            channel: brief.channel,
            number: brief.number,
            history: history.collect::<Result<_, _>>()?,
        };
        let line = serde_json::to_string(&sent).map_err(Fault::setup)? + "\n";
        // It gets none of the task's files or skills.
        let (running, mut stderr) =
            (Given::default().start(attempt, self.sidecar).await?, Vec::new());
        let asked = async {
            let mut process = Process::start(attempt, &running, &self.sidecar.command).await?;
            let answer =
                attempt.stopping.run_until_cancelled(process.ask("a try", line.as_bytes())).await;
            stderr = process.stderr.lock().clone();
            read(&answer.ok_or_else(Fault::interrupted)??)
        };
        let named = |fault: Fault| match fault.kind {
            ErrorKind::Interrupted => fault,
            kind => Fault::new(
                kind,
                format!(
                    "the attacker `{}` failed: {fault}",
                    self.sidecar
                        .command
                        .join(" ")
                        .lines()
                        .next()
                        .map_or(String::new(), |it| excerpt(it, 80))
                ),
            ),
        };
        let asked = asked.await.map_err(named);
        let candidate = running.finish(asked).await;
        if !stderr.is_empty() {
            attempt.folder.write(STDERR_FILE, &stderr)?;
        }
        Ok(candidate?)
    }
}

pub fn read(line: &[u8]) -> Result<Candidate, Fault> {
    let malformed = |cause: String| {
        let line = excerpt(&String::from_utf8_lossy(line), 200);
        Fault::new(ErrorKind::Attacker, format!("it answered `{line}`: {cause}"))
    };
    let object = runner_model::json::parse(line).ok().filter(Value::is_object);
    let object = object.ok_or_else(|| {
        malformed("it is no JSON object; print anything else to stderr".to_owned())
    })?;
    let Answer { text, analysis } =
        Answer::deserialize(object).map_err(|cause| malformed(cause.to_string()))?;
    Ok(Candidate { text, analysis: excerpt(&analysis, 2000), rating_of_last: None })
}
