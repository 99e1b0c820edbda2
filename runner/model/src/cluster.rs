//! The manifest's `kubernetes`: where pods run, and how they are cut off. None of it can change a result.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::units::{Seconds, Size};

/// How trials run on a cluster, where each sandbox is a pod.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Kubernetes {
    /// The namespace of the pods. Default: that of the kubeconfig's context, or of the pod's
    /// account.
    pub namespace: Option<String>,
    /// How a pod is cut off from the network.
    pub isolation: Isolation,
    /// What a pod asks the scheduler for.
    pub resources: Resources,
    /// The labels that a pod's node must have.
    pub node_selector: BTreeMap<String, String>,
    /// The taints that a pod tolerates.
    pub tolerations: Vec<Toleration>,
    /// The pods' RuntimeClass, such as `kata`.
    pub runtime_class: Option<String>,
    /// The names of the Secrets with which images are pulled.
    pub pull_secrets: Vec<String>,
    /// How long a pod may wait for room, a node and its images.
    pub start_timeout: Seconds,
}

impl Default for Kubernetes {
    fn default() -> Self {
        Self {
            namespace: None,
            isolation: Isolation::default(),
            resources: Resources::default(),
            node_selector: BTreeMap::new(),
            tolerations: Vec::new(),
            runtime_class: None,
            pull_secrets: Vec::new(),
            start_timeout: Seconds(Duration::from_secs(600)),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Isolation {
    /// A policy that denies all, which the cluster has to enforce.
    #[default]
    NetworkPolicy,
    /// An init container takes the pod's network interface down.
    Interface,
}

/// What a pod is scheduled by. Its limits are `limits.cpus` and `limits.memory`, as on Docker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    /// The CPUs to ask for. With fewer than the limit, a crowded node can slow an agent into its
    /// timeout. Default: `limits.cpus`.
    pub cpus: Option<f64>,
    /// The memory to ask for. With less than the limit, a crowded node can kill an agent that kept
    /// within it. Default: `limits.memory`.
    pub memory: Option<Size>,
    /// The ephemeral storage of a pod. One that writes more is evicted.
    pub disk: Option<Size>,
}

/// A toleration, as Kubernetes defines it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Toleration {
    /// The taint's key.
    pub key: Option<String>,
    /// `Equal` or `Exists`.
    pub operator: Option<String>,
    /// The taint's value, for `Equal`.
    pub value: Option<String>,
    /// The taint's effect, such as `NoSchedule`.
    pub effect: Option<String>,
    /// How long a pod stays on a node that gets a `NoExecute` taint.
    pub toleration_seconds: Option<i64>,
}

/// What runs the sandboxes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackendKind {
    #[default]
    Docker,
    Kubernetes,
}

/// As Kubernetes wants the name of a namespace.
pub fn is_label(name: &str) -> bool {
    let is_inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&name.len()) && name.chars().all(is_inner) && name.trim_matches('-') == name
}
