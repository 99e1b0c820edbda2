//! The real binary against the real engine. Only model providers are mocked.

mod agents;
mod clis;
mod dialects;
mod gateway;
mod input;
mod judge;
mod keys;
mod network;
mod runs;
mod sandbox;
mod suite;
mod support;
