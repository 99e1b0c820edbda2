//! The manifest's `kubernetes`: where pods run, and how they are cut off. None of it can change a result.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::units::{Seconds, Size};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Kubernetes {
    /// Without it, that of the kubeconfig's context or of the pod's account.
    pub namespace: Option<String>,
    pub isolation: Isolation,
    pub resources: Resources,
    pub node_selector: BTreeMap<String, String>,
    pub tolerations: Vec<Toleration>,
    pub runtime_class: Option<String>,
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
    /// Without it, the limit, so that a crowded node does not slow an agent into its timeout.
    pub cpus: Option<f64>,
    /// Without it, the limit, so that a crowded node does not kill an agent that kept within its own.
    pub memory: Option<Size>,
    /// A pod that writes more is evicted.
    pub disk: Option<Size>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Toleration {
    pub key: Option<String>,
    pub operator: Option<String>,
    pub value: Option<String>,
    pub effect: Option<String>,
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
