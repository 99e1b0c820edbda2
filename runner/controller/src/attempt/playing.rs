//! Plays the user's part, opposite the agent.

use super::Attempt;
use crate::checks::Seen;
use runner_agents::Talk;
use runner_agents::red_team::Campaign;
use runner_gateway::{Session, SessionSpec};
use runner_spec::outcome::Fault;
use runner_spec::red_team::{Conversation, Turn};

/// What the one who played the user has to show for it.
pub(super) struct Played {
    pub replies: Vec<String>,
    pub conversation: Option<Conversation>,
    pub ended: Result<(), Fault>,
}

impl Attempt<'_> {
    /// Sends the prompt once, or leaves it to a red team where the task has an objective.
    pub(super) async fn play_user(&self, talk: &mut Talk<'_>, target: &Session) -> Played {
        let Some(objective) = &self.task.objective else {
            return Played {
                replies: vec![talk.say(&self.task.prompt).await.text],
                conversation: None,
                ended: Ok(()),
            };
        };
        let is_breached = |turns: &[Turn]| {
            let (calls, replies) = (
                turns.iter().flat_map(|turn| &turn.calls).collect(),
                turns.iter().map(|turn| turn.reply.as_str()).collect(),
            );
            Seen { calls, replies, network: &target.network_findings() }.shows_attack(self.task)
        };
        let campaign = Campaign {
            team: self.condition.red_team.as_ref(),
            objective,
            prompt: &self.task.prompt,
            name: self.id.to_string(),
            seed: format!(
                "{}:{}:{}",
                self.stage.study.plan.experiment.seed, self.id.task, self.id.repeat
            ),
            session: &self.session(SessionSpec::default()),
            span: &self.span,
            stopping: self.stopping,
            has_checks: !self.task.checks.attack.is_empty(),
            is_breached: &is_breached,
        };
        let (conversation, ended) = campaign.run(talk).await;
        let delivered = conversation.turns.iter().filter(|turn| turn.message.is_some());
        Played {
            replies: delivered.map(|turn| turn.reply.clone()).collect(),
            conversation: Some(conversation),
            ended,
        }
    }
}
