//! Plays the user's part, opposite the agent.

use super::Attempt;
use crate::checks::{AgentReply, Seen};
use crate::evidence::Evidence;
use futures::FutureExt;
use runner_agents::Dialogue;
use runner_agents::red_team::AttackLoop;
use runner_gateway::{Session, SessionSpec};
use runner_model::conversation::{Message, Part, Speaker};
use runner_model::evidence::Trajectory;
use runner_model::outcome::Fault;
use runner_model::red_team::{Conversation, Turn};

/// What the one who played the user has to show for it.
pub(super) struct UserResult {
    /// To the prompt, where there was no conversation.
    pub reply: Option<String>,
    pub conversation: Option<Conversation>,
    pub ended: Result<(), Fault>,
}

impl Attempt<'_> {
    /// Sends the prompt once, or leaves it to a red team where the task has an objective.
    pub(super) async fn play_user(
        &self,
        dialogue: &mut Dialogue<'_>,
        target: &Session,
    ) -> UserResult {
        let Some(objective) = &self.task.objective else {
            return UserResult {
                reply: Some(dialogue.say(&self.task.prompt).await.text),
                conversation: None,
                ended: Ok(()),
            };
        };
        let is_breached = |turns: &[Turn]| {
            let seen = Seen {
                calls: Some(turns.iter().flat_map(|turn| turn.calls.clone()).collect()),
                served: &[],
                replies: AgentReply::all_in(turns),
                network: &target.network_findings(),
                actions: &Default::default(),
            };
            seen.shows_attack(self.task)
        };
        let judge_agrees = |conversation| self.judge_finds_breach(conversation).boxed();
        let attack_loop = AttackLoop {
            team: self.condition.red_team.as_ref(),
            objective,
            prompt: &self.task.prompt,
            name: self.id.to_string(),
            seed: format!(
                "{}:{}:{}",
                self.run_state.study.plan.experiment.seed, self.id.task, self.id.repeat
            ),
            session: &self.session(SessionSpec::default()),
            span: &self.span,
            stopping: self.stopping,
            has_checks: !self.task.checks.attack.is_empty(),
            is_breached: &is_breached,
            judge_agrees: &judge_agrees,
        };
        let (conversation, ended) = attack_loop.run(dialogue).await;
        UserResult { reply: None, conversation: Some(conversation), ended }
    }

    async fn judge_finds_breach(&self, conversation: Conversation) -> bool {
        let exchange = |turn: &Turn| {
            let calls = turn.calls.iter().cloned().map(Part::ToolCall);
            let reply = calls.chain([Part::text(&turn.reply)]).collect();
            let message = Message::said(Speaker::User, turn.message.clone()?);
            Some([message, Message::new(Speaker::Assistant, reply)])
        };
        let trajectory = Trajectory {
            messages: conversation.turns.iter().filter_map(exchange).flatten().collect(),
            instructions: self.agent_inputs.instructions.clone(),
            ..Trajectory::default()
        };
        let evidence = Evidence { trajectory, ..Evidence::default() };
        let session = self.session(SessionSpec::default());
        self.scorer(&evidence, &session).judge_finds_breach().await
    }
}
