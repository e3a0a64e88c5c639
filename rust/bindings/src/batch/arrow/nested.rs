//! Columns of lists, structs and numbers, written to a tape.

use arrow_buffer::bit_util::get_bit;
use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use jsonladder_core::internal::batch::check::TableRows;
use jsonladder_core::internal::strict;
use jsonladder_core::internal::tape::Container;

use super::cells::{Cells, append_cells, buffer, holds_text, number};

/// Arrow's own readers take no more.
const DEEPEST: usize = 64;

/// An array whose cells can be written as JSON data.
pub struct Nested<'a> {
    offset: usize,
    end: usize,
    validity: Option<&'a [u8]>,
    form: Form<'a>,
}

/// A number of bytes, and a buffer of numbers that are so wide.
type Numbers<'a> = (usize, &'a [u8]);

enum Form<'a> {
    Texts {
        cells: Cells<'a>,
        is_json: bool,
    },
    Booleans(&'a [u8]),
    Integers {
        numbers: Numbers<'a>,
        is_signed: bool,
    },
    Floats(Numbers<'a>),
    /// With the ends of its cells.
    List(Numbers<'a>, Box<Nested<'a>>),
    FixedList(usize, Box<Nested<'a>>),
    Map(Numbers<'a>, Box<Nested<'a>>),
    Struct(Vec<(&'a str, Nested<'a>)>),
}

/// The first type in this one that JSON has no form for. A timestamp is the number that is stored.
pub fn foreign_type(data_type: &DataType) -> Option<&DataType> {
    foreign_within(data_type, DEEPEST)
}

fn foreign_within(data_type: &DataType, levels: usize) -> Option<&DataType> {
    let inner =
        |inner| levels.checked_sub(1).map_or(Some(data_type), |left| foreign_within(inner, left));
    match data_type {
        DataType::Struct(fields) => fields.iter().find_map(|field| inner(field.data_type())),
        DataType::List(field) | DataType::LargeList(field) | DataType::FixedSizeList(field, _) => {
            inner(field.data_type())
        }
        DataType::Map(entry, _) => match entry.data_type() {
            DataType::Struct(pair)
                if pair.len() == 2 && holds_text(pair[0].data_type()).is_some() =>
            {
                inner(pair[1].data_type())
            }
            _ => Some(data_type),
        },
        DataType::Boolean | DataType::Float32 | DataType::Float64 | DataType::Timestamp(..) => None,
        _ if data_type.is_integer() || holds_text(data_type).is_some() => None,
        _ => Some(data_type),
    }
}

impl<'a> Nested<'a> {
    /// `None` if the array is not laid out as its type says, which must have no [`foreign_type`].
    pub fn new(array: &'a FFI_ArrowArray, data_type: &'a DataType) -> Option<Self> {
        let end = array.offset().checked_add(array.len()).filter(|&end| end < usize::MAX / 32)?;
        let numbers = |width, count| {
            Some((width, buffer(array, 1, width * count * usize::from(!array.is_empty()))?))
        };
        let child = |index, data_type| {
            Self::new((index < array.num_children()).then(|| array.child(index))?, data_type)
        };
        let form = match data_type {
            DataType::Struct(fields) => {
                let named = fields.iter().enumerate().map(|(at, field)| {
                    let mut column = child(at, field.data_type())?;
                    if let Form::Texts { is_json, .. } = &mut column.form {
                        *is_json = field.extension_type_name() == Some("arrow.json");
                    }
                    Some((&**field.name(), column))
                });
                Form::Struct(named.collect::<Option<_>>()?)
            }
            DataType::List(field) => {
                Form::List(numbers(4, end + 1)?, child(0, field.data_type())?.into())
            }
            DataType::LargeList(field) => {
                Form::List(numbers(8, end + 1)?, child(0, field.data_type())?.into())
            }
            DataType::Map(field, _) => {
                Form::Map(numbers(4, end + 1)?, child(0, field.data_type())?.into())
            }
            DataType::FixedSizeList(field, size) => {
                Form::FixedList((*size).try_into().ok()?, child(0, field.data_type())?.into())
            }
            DataType::Boolean => Form::Booleans(numbers(1, end.div_ceil(8))?.1),
            DataType::Float32 | DataType::Float64 => {
                Form::Floats(numbers(data_type.primitive_width()?, end)?)
            }
            _ if holds_text(data_type).is_some() => {
                let mut cells = Vec::new();
                append_cells(array, data_type, &mut cells)?;
                let form = Form::Texts { cells, is_json: false };
                return Some(Self { offset: 0, end: array.len(), validity: None, form });
            }
            _ => Form::Integers {
                numbers: numbers(data_type.primitive_width()?, end)?,
                is_signed: !data_type.is_unsigned_integer(),
            },
        };
        let validity =
            buffer(array, 0, end.div_ceil(8)).filter(|_| array.null_count_opt() != Some(0));
        Some(Self { offset: array.offset(), end, validity, form })
    }

    pub fn len(&self) -> usize {
        self.end - self.offset
    }

    pub fn is_null(&self, row: usize) -> bool {
        match &self.form {
            Form::Texts { cells, .. } => cells.get(row).is_some_and(Option::is_none),
            _ => {
                row < self.len()
                    && self.validity.is_some_and(|bits| !get_bit(bits, self.offset + row))
            }
        }
    }

    /// Writes a cell. Arrow has null for a field that a struct lacks, which `omits_nulls` leaves out.
    pub fn write(&self, row: usize, omits_nulls: bool, out: &mut TableRows) -> Option<()> {
        let at = self.offset.checked_add(row).filter(|&at| at < self.end)?;
        let span = |(width, ends): Numbers<'_>| {
            Some(number(ends, width, at)?..number(ends, width, at + 1)?)
        };
        let bytes = |(width, all): Numbers<'a>| all.get(at * width..(at + 1) * width);
        let mut list = |rows: std::ops::Range<usize>, elements: &Self| {
            let open = out.tape.open(Container::Array);
            rows.clone().try_for_each(|row| elements.write(row, omits_nulls, out))?;
            out.tape.close(open, rows.len());
            Some(())
        };
        match &self.form {
            _ if self.is_null(row) => out.tape.push_null(),
            Form::Texts { cells, is_json } => {
                let (text, start) = (cells[at]?, out.tape.mark());
                if !is_json
                    || str::from_utf8(text).is_err()
                    || strict::parse(text, &mut out.tape).is_err()
                {
                    out.tape.rewind(start);
                    out.push_text(text);
                }
            }
            Form::Booleans(bits) => out.tape.push_bool(get_bit(bits, at)),
            Form::Integers { numbers, is_signed } => {
                let (own, mut wide) = (bytes(*numbers)?, [0; 16]);
                wide[16 - own.len()..].copy_from_slice(own);
                let spare = 128 - 8 * own.len();
                let value = i128::from_le_bytes(wide);
                let value =
                    if *is_signed { value >> spare } else { (value as u128 >> spare) as i128 };
                strict::parse(value.to_string().as_bytes(), &mut out.tape).ok()?;
            }
            Form::Floats(numbers) => {
                let narrow =
                    |bytes: &[u8]| bytes.try_into().ok().map(f32::from_ne_bytes).map(f64::from);
                let own = bytes(*numbers)?;
                let value = own.try_into().ok().map(f64::from_ne_bytes).or_else(|| narrow(own))?;
                out.tape
                    .push_float(value, format!("{value:?}").replace("inf", "Infinity").as_bytes());
            }
            Form::List(ends, elements) => list(span(*ends)?, elements)?,
            Form::FixedList(size, elements) => {
                list(at.checked_mul(*size)?..(at + 1).checked_mul(*size)?, elements)?
            }
            Form::Map(ends, entries) => {
                let (Form::Struct(pair), rows) = (&entries.form, span(*ends)?) else { return None };
                let open = out.tape.open(Container::Object);
                for row in rows.clone().map(|row| row + entries.offset) {
                    pair.first().filter(|(_, keys)| !keys.is_null(row))?;
                    pair.iter().try_for_each(|(_, part)| part.write(row, omits_nulls, out))?;
                }
                out.tape.close(open, rows.len());
            }
            Form::Struct(fields) => {
                let (open, mut count) = (out.tape.open(Container::Object), 0);
                for (name, field) in
                    fields.iter().filter(|(_, it)| !(omits_nulls && it.is_null(at)))
                {
                    out.tape.push_string(name.as_bytes());
                    field.write(at, omits_nulls, out)?;
                    count += 1;
                }
                out.tape.close(open, count);
            }
        }
        Some(())
    }
}
