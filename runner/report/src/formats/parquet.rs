//! One row for each trial, with the columns of the CSV, each of its own type.

use std::io;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::columns::{self, Column};
use crate::rows::Row;

pub fn render(rows: &[Row<'_>]) -> io::Result<Vec<u8>> {
    write(rows).map_err(io::Error::other)
}

fn write(rows: &[Row<'_>]) -> Result<Vec<u8>> {
    let columns = columns::of(rows);
    let field = |(name, column): &(String, Column)| {
        let (physical, logical) = match column {
            Column::Text(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Column::Whole(_) => (Physical::INT64, None),
            Column::Real(_) => (Physical::DOUBLE, None),
            Column::Flag(_) => (Physical::BOOLEAN, None),
        };
        let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    };
    let fields = columns.iter().map(field).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("trials").with_fields(fields).build()?;
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Default::default())?;
    let mut group = file.next_row_group()?;
    for (_, column) in &columns {
        let Some(writer) = group.next_column()? else { break };
        match column {
            Column::Text(it) => {
                let bytes = |row| it(row).map(|text| ByteArray::from(text.into_bytes()));
                fill::<ByteArrayType>(writer, rows.iter().map(bytes))
            }
            Column::Whole(it) => fill::<Int64Type>(writer, rows.iter().map(it)),
            Column::Real(it) => fill::<DoubleType>(writer, rows.iter().map(it)),
            Column::Flag(it) => fill::<BoolType>(writer, rows.iter().map(it)),
        }?;
    }
    group.close()?;
    file.into_inner()
}

fn fill<T: DataType>(
    mut writer: SerializedColumnWriter<'_>,
    values: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    let (is_there, values): (Vec<i16>, Vec<_>) =
        values.map(|it| (i16::from(it.is_some()), it)).unzip();
    writer.typed::<T>().write_batch(
        &Vec::from_iter(values.into_iter().flatten()),
        Some(&is_there),
        None,
    )?;
    writer.close()
}
