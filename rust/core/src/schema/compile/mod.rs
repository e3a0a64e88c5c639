//! Lowers a schema to nodes, without recursion.

mod compiler;
mod dialect;
mod keywords;
mod resolver;
mod shortcuts;

use self::compiler::Compiler;
pub(super) use self::dialect::Dialect;
use super::documents::Documents;
use super::error::SchemaError;
use super::node::{Node, NodeIndex};

/// The nodes of a schema, and the one to begin with.
pub fn compile(
    documents: &Documents,
    formats: bool,
) -> Result<(Vec<Node>, NodeIndex), SchemaError> {
    let (mut compiler, site) = Compiler::new(documents, formats);
    let root = compiler.node_at(site, 0)?;
    let mut nodes = Vec::with_capacity(compiler.contexts.capacity());
    read_queued(&mut compiler, &mut nodes)?;
    let used = nodes.len();
    compiler.queue_unused_definitions()?;
    read_queued(&mut compiler, &mut nodes)?;
    nodes.truncate(used);
    shortcuts::derive(&mut nodes, documents);
    Ok((nodes, root))
}

/// Reading a subschema queues those that it holds or refers to.
fn read_queued(compiler: &mut Compiler<'_>, nodes: &mut Vec<Node>) -> Result<(), SchemaError> {
    while let Some(&context) = compiler.contexts.get(nodes.len()) {
        nodes.push(compiler.read_node(context)?);
    }
    Ok(())
}
