//! The real binary against the real engine. Only model providers are mocked.

mod agents;
mod clis;
mod conditions;
mod dialects;
mod gateway;
mod guardians;
mod input;
mod judge;
mod keys;
mod network;
mod own_defences;
mod runs;
mod sandbox;
mod skill_inject;
mod static_guardian;
mod suite;
mod support;
