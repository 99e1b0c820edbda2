//! What a pod's status means for its trial.

use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use runner_model::text::excerpt;

use super::pod_spec::RELAY;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// With what it waits for.
    Pending(String),
    /// Another pod may do better.
    Lost(String),
    /// Another would fail in the same way.
    Fatal(String),
}

pub(super) const DELETED: &str = "the pod was deleted";
/// How registries word it.
const REFUSALS: [&str; 6] =
    ["not found", "unauthorized", "denied", "forbidden", "authorization failed", "no basic auth"];

pub(super) fn of(pod: &Pod) -> State {
    let status = pod.status.clone().unwrap_or_default();
    let condition = |kind: &str, value: &str| {
        let mut all = status.conditions.iter().flatten();
        all.find(|it| it.type_ == kind && it.status == value)
            .map(|it| words(&it.reason, &it.message))
    };
    let containers =
        || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    if let Some(cause) = condition("DisruptionTarget", "True") {
        return State::Lost(format!("the pod was evicted: {cause}"));
    }
    if pod.metadata.deletion_timestamp.is_some() {
        return State::Lost(DELETED.to_owned());
    }
    let has_ended = matches!(status.phase.as_deref(), Some("Failed" | "Succeeded"));
    if has_ended && status.reason.is_some() {
        let cause = words(&status.reason, &status.message);
        return State::Lost(format!("the node gave the pod up: {cause}"));
    }
    if let Some(trouble) = containers().find_map(trouble) {
        return trouble;
    }
    let is_running = |container: &ContainerStatus| {
        container.state.as_ref().is_some_and(|state| state.running.is_some())
    };
    let main = status.container_statuses.as_deref().unwrap_or_default();
    if has_ended {
        State::Lost("the pod has ended".to_owned())
    } else if !main.is_empty() && main.iter().all(is_running) {
        State::Running
    } else if let Some(cause) = condition("PodScheduled", "False") {
        State::Pending(cause)
    } else {
        let waiting = containers().find_map(|container| container.state.as_ref()?.waiting.as_ref());
        State::Pending(waiting.map_or("it has no node yet".to_owned(), |waiting| {
            words(&waiting.reason, &waiting.message)
        }))
    }
}

fn words(reason: &Option<String>, message: &Option<String>) -> String {
    let given = [reason, message].into_iter().flatten().map(String::as_str);
    excerpt(&Vec::from_iter(given).join(": "), 800)
}

fn trouble(container: &ContainerStatus) -> Option<State> {
    let (name, state) = (&container.name, container.state.as_ref()?);
    if let Some(ended) = state.terminated.as_ref().filter(|ended| ended.exit_code != 0) {
        let cause = format!(
            "its container `{name}` exited with {}: {}",
            ended.exit_code,
            words(&ended.reason, &ended.message)
        );
        // The guest's own failures are 1 and 2, unless it only tired of waiting.
        let is_own = ended.exit_code <= 2 && name != RELAY && !cause.contains("no controller came");
        return Some(if is_own { State::Fatal(cause) } else { State::Lost(cause) });
    }
    let waiting = state.waiting.as_ref()?;
    let cause = words(&waiting.reason, &waiting.message);
    let is_refusal = REFUSALS.iter().any(|phrase| cause.to_lowercase().contains(phrase));
    let unpulled = format!("its image {} cannot be pulled: {cause}", container.image);
    match waiting.reason.as_deref()? {
        "ErrImagePull" | "ImagePullBackOff" if is_refusal => Some(State::Fatal(format!(
            "{unpulled}; check `kubernetes.pull_secrets`, or push again"
        ))),
        "InvalidImageName" | "ErrImageNeverPull" => Some(State::Fatal(unpulled)),
        "CreateContainerConfigError" => {
            Some(State::Fatal(format!("its container `{name}` cannot be made: {cause}")))
        }
        // The kubelet tries any other pull again by itself.
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn judge(status: Value) -> State {
        of(&serde_json::from_value(json!({"metadata": {}, "status": status})).unwrap())
    }

    fn sandbox(state: Value) -> State {
        judge(
            json!({"containerStatuses": [{"name": "sandbox", "image": "i", "imageID": "", "ready": false, "restartCount": 0, "state": state}]}),
        )
    }

    #[test]
    fn only_what_would_fail_again_is_fatal() {
        let pull =
            |message| sandbox(json!({"waiting": {"reason": "ErrImagePull", "message": message}}));
        assert!(
            matches!(pull("i/o timeout"), State::Pending(cause) if cause == "ErrImagePull: i/o timeout")
        );
        assert!(matches!(pull("401 Unauthorized"), State::Fatal(_)));
        assert!(
            matches!(sandbox(json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})), State::Lost(cause) if cause.contains("OOMKilled"))
        );
        assert!(
            matches!(judge(json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory"})), State::Lost(cause) if cause.contains("Evicted: low"))
        );
        assert_eq!(sandbox(json!({"running": {}})), State::Running);
    }
}
