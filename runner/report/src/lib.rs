//! Statistics, tables and exports. No I/O.

mod interval;
pub mod pilot;
pub mod provenance;
pub mod rows;
pub mod summary;
pub mod table;
