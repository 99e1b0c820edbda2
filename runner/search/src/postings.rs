//! The inverted index, in tantivy. It gives raw counts, as tantivy's own scoring has no BM25F.

use std::ops::{Index, IndexMut};

use tantivy::directory::RamDirectory;
use tantivy::indexer::SingleSegmentIndexWriter;
use tantivy::schema::{self, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{SegmentReader, TantivyDocument, Term};

/// Sizes the writer's first hash table; it is no limit.
const WRITER_BYTES: usize = 15_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Path,
    Name,
    Symbol,
    Comment,
    Code,
}

impl Field {
    pub const ALL: [Self; 5] = [Self::Path, Self::Name, Self::Symbol, Self::Comment, Self::Code];

    fn in_schema(self) -> schema::Field {
        schema::Field::from_field_id(self as u32)
    }
}

/// The terms of each field, with spaces between them.
#[derive(Default)]
pub(crate) struct Terms([String; Field::ALL.len()]);

impl Terms {
    pub fn length(&self) -> u32 {
        (self[Field::Comment].len() + self[Field::Code].len()) as u32
    }
}

impl Index<Field> for Terms {
    type Output = String;

    fn index(&self, field: Field) -> &String {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Terms {
    fn index_mut(&mut self, field: Field) -> &mut String {
        &mut self.0[field as usize]
    }
}

pub(crate) struct ShardWriter(SingleSegmentIndexWriter);

impl ShardWriter {
    pub fn new() -> tantivy::Result<Self> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_fieldnorms(false)
            .set_index_option(IndexRecordOption::WithFreqs);
        let mut schema = Schema::builder();
        for field in Field::ALL {
            let options = TextOptions::default().set_indexing_options(indexing.clone());
            schema.add_text_field(&format!("{field:?}"), options);
        }
        let builder = tantivy::Index::builder().schema(schema.build());
        Ok(Self(builder.single_segment_index_writer(RamDirectory::create(), WRITER_BYTES)?))
    }

    pub fn add(&mut self, terms: &Terms) -> tantivy::Result<()> {
        let mut document = TantivyDocument::new();
        for field in Field::ALL.into_iter().filter(|&field| !terms[field].is_empty()) {
            document.add_text(field.in_schema(), &terms[field]);
        }
        self.0.add_document(document)
    }

    pub fn finish(self) -> tantivy::Result<Vec<SegmentReader>> {
        let segments = self.0.finalize()?.searchable_segments()?;
        segments.iter().map(SegmentReader::open).collect()
    }
}

/// Passages are numbered in the order they were added, on through the segments.
#[derive(Default)]
pub(crate) struct Postings(pub Vec<SegmentReader>);

impl Postings {
    /// Calls `visit` with each passage that has `term` in `field`, and how often it does.
    pub fn each(
        &self,
        field: Field,
        term: &str,
        mut visit: impl FnMut(usize, u32),
    ) -> tantivy::Result<()> {
        let term = Term::from_field_text(field.in_schema(), term);
        let mut first = 0;
        for segment in &self.0 {
            let terms = segment.inverted_index(field.in_schema())?;
            if let Some(mut block) =
                terms.read_block_postings(&term, IndexRecordOption::WithFreqs)?
            {
                while !block.docs().is_empty() {
                    for (&passage, &count) in block.docs().iter().zip(block.freqs()) {
                        visit(first + passage as usize, count);
                    }
                    block.advance();
                }
            }
            first += segment.max_doc() as usize;
        }
        Ok(())
    }
}
