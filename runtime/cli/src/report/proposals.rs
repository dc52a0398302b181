//! One self-contained web page of proposed instructions, each with its graph.

use super::page::{STYLE, grouped};
use askama::Template;
use tdopt_opt::propose::{GraphNode, Proposal, Proposals};

/// In pixels: a letter of a label, the room round a label, and a row of the graph.
const LETTER: usize = 8;
const GAP: usize = 16;
const ROW: usize = 52;
const HEIGHT_OF_A_BOX: usize = 24;
const MOST_PLACES: usize = 12;

struct Shape<'a> {
    label: &'a str,
    left: usize,
    top: usize,
    width: usize,
    is_operand: bool,
}

struct Drawing<'a> {
    width: usize,
    height: usize,
    shapes: Vec<Shape<'a>>,
    /// The outlines of the edges, for `path` elements.
    edges: Vec<String>,
}

#[derive(Template)]
#[template(path = "proposals.html")]
struct Page<'a> {
    found: &'a Proposals,
    each: Vec<(&'a Proposal, Drawing<'a>)>,
}

pub fn page(found: &Proposals) -> String {
    let each = found.proposals.iter();
    let each = each.map(|own| (own, drawing(&own.graph))).collect();
    Page { found, each }.to_string()
}

/// Puts each node in the row below the last that it reads, and centres the rows. An edge has a gap of its
/// own in each row that it crosses.
fn drawing(graph: &[GraphNode]) -> Drawing<'_> {
    let (mut shapes, mut ends, mut gaps) = (Vec::<Shape>::new(), Vec::new(), Vec::new());
    for node in graph {
        let below = node.inputs.iter().map(|&input| shapes[input].top / ROW + 1);
        let (row, width) = (
            below.clone().max().unwrap_or(0),
            LETTER * node.label.len() + GAP,
        );
        ends.resize(ends.len().max(row + 1), GAP);
        let mut take = |row: usize, width: usize| {
            ends[row] += width + GAP;
            ends[row] - width - GAP
        };
        gaps.extend(
            below.map(|first| Vec::from_iter((first..row).map(|each| (each, take(each, 0))))),
        );
        shapes.push(Shape {
            label: &node.label,
            left: take(row, width),
            top: row * ROW + 1,
            width,
            is_operand: node.label.starts_with('$'),
        });
    }
    let width = ends.iter().copied().max().unwrap_or(0);
    let indent = |row: usize| (width - ends[row]) / 2;
    shapes
        .iter_mut()
        .for_each(|shape| shape.left += indent(shape.top / ROW));
    let (mut edges, mut gaps) = (Vec::new(), gaps.into_iter());
    for (node, to) in graph.iter().zip(&shapes) {
        // Each edge ends over the blank that it fills.
        let blanks = node
            .label
            .match_indices('_')
            .map(|each| to.left + GAP / 2 + LETTER * each.0 + LETTER / 2);
        for ((&input, blank), gaps) in node.inputs.iter().zip(blanks).zip(&mut gaps) {
            let from = &shapes[input];
            let mut last = from.left + from.width / 2;
            let mut edge = format!("M{last} {}", from.top);
            let crossed = gaps
                .iter()
                .map(|&(row, left)| (left + indent(row), row * ROW + 1));
            for (next, top) in crossed.chain([(blank, to.top)]) {
                let bottom = top - ROW + HEIGHT_OF_A_BOX;
                let middle = bottom.midpoint(top);
                edge += &format!("V{bottom}C{last} {middle} {next} {middle} {next} {top}");
                last = next;
            }
            edges.push(edge);
        }
    }
    Drawing {
        width,
        height: ROW * ends.len(),
        shapes,
        edges,
    }
}
