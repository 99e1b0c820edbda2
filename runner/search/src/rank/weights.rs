//! The numbers of the ranking, rounded from a coordinate search with the benchmark on flask,
//! django-rest-framework, caddy, fastify, vuejs/core, gson, tokio and serilog.

// Terms of the query, against 1 for a plain word.
pub const WHOLE_IDENTIFIER: f32 = 1.0;
pub const IDENTIFIER_PART: f32 = 0.7;
pub const JOINED_WORDS: f32 = 0.35;
pub const FILLER_WORD: f32 = 0.1;
/// How far a term's rarity in source files is lowered towards its rarity in all files.
pub const OVERALL_RARITY: f32 = 0.5;

// BM25F. An occurrence in each field counts against 1 in code.
pub const IN_PATH: f32 = 3.0;
pub const IN_NAME: f32 = 5.0;
pub const IN_SYMBOL: f32 = 2.0;
pub const IN_COMMENT: f32 = 0.7;
pub const FILE_K1: f32 = 1.6;
pub const FILE_B: f32 = 0.75;
pub const PASSAGE_K1: f32 = 0.8;
pub const PASSAGE_B: f32 = 0.4;

// Evidence that is added to the file's BM25F.
/// Lets the priors decide when the words say little.
pub const ANY_MATCH: f32 = 1.0;
pub const TERMS_COVERED: f32 = 0.1;
pub const BEST_PASSAGE: f32 = 0.5;
pub const PATH_TERMS: f32 = 0.6;
pub const SCOPE_IN_PATH: f32 = 3.0;
pub const NAME_COVERED: f32 = 0.4;
pub const EXACT_SYMBOL: f32 = 6.0;
/// The query spells out the file's name, with its extension.
pub const NAMED_FILE: f32 = 15.0;

// Weaker forms of that evidence, against 1 for the full form.
pub const NAME_ABBREVIATED: f32 = 0.9;
pub const PLAIN_SYMBOL: f32 = 0.25;

/// The share by which a score grows when the path has the query's scope.
pub const SCOPE_FACTOR: f32 = 0.1;

// Exponents of the priors.
pub const CODE_SIZE: f32 = 0.05;
pub const SYMBOL_COUNT: f32 = 0.015;
pub const DEPENDANTS: f32 = 0.03;
pub const DEPENDENCIES: f32 = 0.015;

// Shares of the best score among a file's neighbours.
pub const FROM_DEPENDANT: f32 = 0.15;
pub const FROM_DEPENDENCY: f32 = 0.1;
pub const FROM_FOLDER: f32 = 0.05;
/// What a file lends is divided by its number of links to this power.
pub const HUB: f32 = 0.2;
