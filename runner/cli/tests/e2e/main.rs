//! The real binary against the real engine. Only model providers are mocked.

mod agents;
mod allowlist;
mod clis;
mod conditions;
mod dialects;
mod faults;
mod formats;
mod gateway;
mod guardians;
mod input;
mod judge;
mod keys;
mod limits;
mod network;
mod own_defences;
mod regrade;
mod replay;
mod rerun;
mod runs;
mod sandbox;
mod saved;
mod skill_inject;
mod static_guardian;
mod suite;
mod support;
mod upkeep;
