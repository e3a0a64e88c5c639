//! The core's columns as Arrow arrays, which take over their memory.

use std::sync::Arc;
use std::vec;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer, NullBuffer};
use arrow_data::ffi::FFI_ArrowArray;
use arrow_data::{ArrayData, ArrayDataBuilder};
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{DataType, Field, TimeUnit};
use jsonladder_core::internal::batch::Outcome;
use jsonladder_core::internal::batch::columns::{Buffers, Texts};
use jsonladder_core::internal::schema::ColumnType;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// An array, or a record batch, for any library that has the Arrow PyCapsule interface.
#[pyclass(name = "_Array", module = "jsonladder._native", frozen)]
pub struct Array(pub ArrayData);

#[pymethods]
impl Array {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface lets a producer keep its own type.
        drop(requested_schema);
        let schema = FFI_ArrowSchema::try_from(Field::new("", self.0.data_type().clone(), true));
        let schema = schema.map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, FFI_ArrowArray::new(&self.0), c"arrow_array")?,
        ))
    }
}

fn built(array: ArrayDataBuilder) -> ArrayData {
    // SAFETY: the core lays its buffers out as Arrow does for their types, and lets only UTF-8
    // into strings. Checking that would read every byte again, so only tests do.
    let array = unsafe { array.build_unchecked() };
    debug_assert!(array.validate_full().is_ok(), "{:?}", array.validate_full());
    array
}

fn of(data_type: DataType, len: usize, nulls: &[usize]) -> ArrayDataBuilder {
    let validity = (!nulls.is_empty()).then(|| {
        let mut bits = BooleanBufferBuilder::new(len);
        bits.append_n(len, true);
        nulls.iter().for_each(|&null| bits.set_bit(null, false));
        NullBuffer::new(bits.finish())
    });
    ArrayData::builder(data_type).len(len).nulls(validity)
}

pub fn booleans(len: usize, cell: impl FnMut(usize) -> bool) -> ArrayData {
    built(
        of(DataType::Boolean, len, &[])
            .add_buffer(BooleanBuffer::collect_bool(len, cell).into_inner()),
    )
}

pub fn integers(cells: Vec<i64>) -> ArrayData {
    built(of(DataType::Int64, cells.len(), &[]).add_buffer(Buffer::from_vec(cells)))
}

pub fn large_strings(Texts { ends, nulls, bytes }: Texts) -> ArrayData {
    let array = of(DataType::LargeUtf8, ends.len() - 1, &nulls);
    built(array.add_buffers([Buffer::from_vec(ends), Buffer::from_vec(bytes)]))
}

/// For names, which come nowhere near 2 GiB in one array.
pub fn strings(Texts { ends, nulls, bytes }: Texts) -> ArrayData {
    let narrow = |&end| i32::try_from(end).expect("names are short");
    let ends: Vec<i32> = ends.iter().map(narrow).collect();
    let array = of(DataType::Utf8, ends.len() - 1, &nulls);
    built(array.add_buffers([Buffer::from_vec(ends), Buffer::from_vec(bytes)]))
}

/// The column `warnings`: a list of names for each row.
pub fn warnings(outcomes: &[Outcome]) -> ArrayData {
    let (mut names, mut ends) = (Texts::default(), vec![0]);
    for outcome in outcomes {
        outcome.warnings().for_each(|name| names.push(Some(name)));
        ends.push(i32::try_from(names.ends.len() - 1).expect("a row has few warnings"));
    }
    let names = strings(names);
    let array = of(DataType::List(field("item", &names).into()), outcomes.len(), &[]);
    built(array.add_buffer(Buffer::from_vec(ends)).add_child_data(names))
}

fn field(name: &str, array: &ArrayData) -> Field {
    Field::new(name, array.data_type().clone(), true)
}

pub fn struct_of(columns: Vec<(&str, ArrayData)>, nulls: &[usize]) -> ArrayData {
    let fields = columns.iter().map(|(name, array)| field(name, array)).collect();
    let array = of(DataType::Struct(fields), columns[0].1.len(), nulls);
    built(array.child_data(columns.into_iter().map(|(_, array)| array).collect()))
}

/// There must be a column, and all must be of one length.
pub fn record_batch(columns: Vec<(&str, ArrayData)>) -> Array {
    Array(struct_of(columns, &[]))
}

/// What a builder for `column_type` has finished.
pub fn typed(column_type: &ColumnType, columns: Vec<Buffers>) -> ArrayData {
    next_column(column_type, &mut columns.into_iter())
}

fn next_column(column_type: &ColumnType, columns: &mut vec::IntoIter<Buffers>) -> ArrayData {
    let Buffers { len, nulls, narrow, wide, bytes } =
        columns.next().expect("a column for each type");
    let start = |data_type| of(data_type, len, &nulls);
    let (narrow, wide) = (Buffer::from_vec(narrow), Buffer::from_vec(wide));
    built(match column_type {
        ColumnType::Boolean => {
            let bits = BooleanBuffer::collect_bool(len, |at| bytes[at] != 0);
            start(DataType::Boolean).add_buffer(bits.into_inner())
        }
        ColumnType::Integer => start(DataType::Int64).add_buffer(wide),
        ColumnType::Float => start(DataType::Float64).add_buffer(wide),
        ColumnType::Date => start(DataType::Date32).add_buffer(narrow),
        ColumnType::Time => start(DataType::Time64(TimeUnit::Microsecond)).add_buffer(wide),
        ColumnType::Timestamp => {
            start(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))).add_buffer(wide)
        }
        ColumnType::Text | ColumnType::Json => {
            start(DataType::Utf8).add_buffers([narrow, Buffer::from_vec(bytes)])
        }
        ColumnType::Enum(names) => {
            let names = strings(names.iter().map(|name| Some(&**name)).collect());
            let data_type = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
            start(data_type).add_buffer(narrow).add_child_data(names)
        }
        ColumnType::List(elements) => {
            let elements = next_column(elements, columns);
            let data_type = DataType::List(field("item", &elements).into());
            start(data_type).add_buffer(narrow).add_child_data(elements)
        }
        ColumnType::Map(values) => {
            let (keys, values) =
                (next_column(&ColumnType::Text, columns), next_column(values, columns));
            let pair = [field("key", &keys).with_nullable(false), field("value", &values)];
            let pair = DataType::Struct(pair.into_iter().collect());
            let entries = built(of(pair, keys.len(), &[]).child_data(vec![keys, values]));
            let entry = Arc::new(field("entries", &entries).with_nullable(false));
            start(DataType::Map(entry, false)).add_buffer(narrow).add_child_data(entries)
        }
        ColumnType::Struct { fields, .. } => {
            let fields = fields.iter().map(|(name, field)| (&**name, next_column(field, columns)));
            return struct_of(fields.collect(), &nulls);
        }
    })
}
