//! Statistics, tables, stories and exports. No I/O.

pub mod agentdojo;
pub mod agreement;
pub mod attacks;
pub mod cell;
pub mod comparison;
mod counterparts;
pub mod defences;
pub mod formats;
pub mod gates;
pub mod html;
pub mod navigation;
mod numbers;
pub mod pilot;
pub mod provenance;
pub mod red_team;
pub mod rows;
pub mod sections;
pub mod stats;
pub mod story;
pub mod summary;
mod table;
pub mod versus;
