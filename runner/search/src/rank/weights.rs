//! The numbers of the ranking.

// Terms of the query, against 1 for a plain word.
pub const WHOLE_IDENTIFIER: f32 = 1.0;
pub const IDENTIFIER_PART: f32 = 0.7;
pub const JOINED_WORDS: f32 = 0.5;
pub const FILLER_WORD: f32 = 0.2;

// BM25F. An occurrence in each field, against 1 in code.
pub const IN_PATH: f32 = 3.0;
pub const IN_NAME: f32 = 5.0;
pub const IN_SYMBOL: f32 = 3.0;
pub const IN_COMMENT: f32 = 1.0;
pub const FILE_K1: f32 = 2.0;
pub const FILE_B: f32 = 0.6;
pub const PASSAGE_K1: f32 = 1.0;
pub const PASSAGE_B: f32 = 0.4;

// Evidence that is added to the file's BM25F.
pub const BEST_PASSAGE: f32 = 0.5;
pub const PATH_TERMS: f32 = 0.2;
pub const NAME_COVERED: f32 = 0.4;
pub const NAME_ABBREVIATED: f32 = 0.5;
pub const EXACT_SYMBOL: f32 = 1.5;
pub const SCOPE_IN_PATH: f32 = 2.0;
/// An exact symbol that is one plain word, against 4 for a compound.
pub const PLAIN_SYMBOL: f32 = 1.0;

// Shares of the best score among a file's neighbours.
pub const FROM_DEPENDANT: f32 = 0.1;
pub const FROM_DEPENDENCY: f32 = 0.1;
/// What a file lends is divided by its number of links to this power.
pub const HUB: f32 = 0.2;

// Exponents of the priors.
pub const SIZE: f32 = 0.06;
pub const DEPENDANTS: f32 = 0.02;
pub const DEPENDENCIES: f32 = 0.02;
