//! One resource alone, with blocks that may split their need among the stages of their windows.
//!
//! That is a flow problem. Units go from a block to a stage, then up a tree of limits: the stage's
//! own, its fold's, a cap's. If they cannot all get through, no placement keeps the windows.
//! The flow is kept between questions, so a small change of windows costs little.

use super::bits::Bits;
use super::problem::Problem;
use super::windows::Windows;
use super::{Block, Stage};
use std::collections::VecDeque;

/// A limit on the units below it. The first nodes are the stages.
#[derive(Clone, Default)]
struct Node {
    limit: usize,
    used: usize,
    parent: Option<usize>,
    children: Vec<usize>,
}

/// How the search for room came to a node.
#[derive(Clone, Copy)]
enum Step {
    Start,
    Up {
        child: usize,
    },
    Down {
        parent: usize,
    },
    /// By moving units of a block here from another stage.
    Move {
        stage: Stage,
        block: Block,
    },
}

pub(super) struct Relaxation {
    nodes: Vec<Node>,
    /// For each stage, the blocks that have units in it, and how many.
    pieces: Vec<Vec<(Block, usize)>>,
    /// Units that have no stage yet.
    homeless: Vec<(Block, usize)>,
    came_by: Vec<Step>,
    seen: Bits,
    queue: VecDeque<usize>,
}

/// The relaxations that hold for `resource` in a pipeline of `horizon` stages.
pub(super) fn of_resource(problem: &Problem, resource: usize, horizon: usize) -> Vec<Relaxation> {
    let limits = &problem.resources[resource];
    let users = match limits.shared {
        true => heaviest_path(problem, resource),
        false => limits.users.clone(),
    };
    let needs: Vec<_> = users
        .iter()
        .map(|&block| (block, problem.need(block, resource)))
        .collect();

    // Splitting hides that a stage holds only one block that needs over half of it.
    let large = needs
        .iter()
        .filter(|&&(_, need)| 2 * need > limits.per_stage);
    let smallest = large
        .clone()
        .map(|&(_, need)| need)
        .min()
        .filter(|_| limits.per_stage > 1);
    let whole = smallest.map(|smallest| {
        let per_fold = limits.per_fold.map(|joint| joint / smallest);
        let units = large.map(|&(block, _)| (block, 1)).collect();
        Relaxation::new(
            limit_tree(problem, resource, horizon, 1, per_fold),
            horizon,
            units,
        )
    });
    let tree = limit_tree(
        problem,
        resource,
        horizon,
        limits.per_stage,
        limits.per_fold,
    );
    [Relaxation::new(tree, horizon, needs)]
        .into_iter()
        .chain(whole)
        .collect()
}

/// The users of a shared resource on the path that needs the most. Their needs always add up.
fn heaviest_path(problem: &Problem, resource: usize) -> Vec<Block> {
    let blocks = &problem.program.blocks;
    let mut weights = vec![0; blocks.len()];
    let next = |block: Block, weights: &[usize]| {
        blocks[block]
            .successors
            .iter()
            .copied()
            .max_by_key(|&next| weights[next])
    };
    for block in (0..blocks.len()).rev() {
        weights[block] =
            problem.need(block, resource) + next(block, &weights).map_or(0, |next| weights[next]);
    }
    let first = (0..blocks.len()).max_by_key(|&block| weights[block]);
    let path = std::iter::successors(first, |&block| next(block, &weights));
    path.filter(|&block| problem.need(block, resource) > 0)
        .collect()
}

fn limit_tree(
    problem: &Problem,
    resource: usize,
    horizon: usize,
    per_stage: usize,
    per_fold: Option<usize>,
) -> Vec<Node> {
    fn adopt(nodes: &mut Vec<Node>, limit: usize, children: Vec<usize>) {
        let parent = nodes.len();
        children
            .iter()
            .for_each(|&child| nodes[child].parent = Some(parent));
        nodes.push(Node {
            limit,
            children,
            ..Node::default()
        });
    }
    let mut nodes = vec![
        Node {
            limit: per_stage,
            ..Node::default()
        };
        horizon
    ];
    if let Some(joint) = per_fold {
        for (low, high) in problem.folds(horizon) {
            adopt(
                &mut nodes,
                joint,
                [low, high]
                    .into_iter()
                    .filter(|&stage| stage < horizon)
                    .collect(),
            );
        }
    }
    let stages_and_folds = nodes.len();
    for cap in problem.caps.iter().filter(|cap| cap.resource == resource) {
        // To keep a tree, a cap lets go of a fold that is half outside it, and of another cap's stages.
        let is_inside = |&node: &usize| match node < horizon {
            true => cap.covers(node),
            false => nodes[node].children.iter().all(|&stage| cap.covers(stage)),
        };
        let roots = (0..stages_and_folds).filter(|&node| nodes[node].parent.is_none());
        let children = roots.filter(is_inside).collect();
        adopt(&mut nodes, cap.stages * per_stage, children);
    }
    nodes
}

impl Relaxation {
    fn new(nodes: Vec<Node>, horizon: usize, homeless: Vec<(Block, usize)>) -> Self {
        Self {
            pieces: vec![Vec::new(); horizon],
            homeless,
            came_by: vec![Step::Start; nodes.len()],
            seen: Bits::new(nodes.len()),
            queue: VecDeque::new(),
            nodes,
        }
    }

    /// Whether every unit can have a stage within `windows`.
    pub fn fits(&mut self, windows: &Windows, steps: &mut u64) -> bool {
        for stage in 0..self.pieces.len() {
            *steps += 1 + self.pieces[stage].len() as u64 / 2;
            let known = self.homeless.len();
            let outside = self.pieces[stage]
                .extract_if(.., |&mut (block, _)| !windows.of(block).contains(&stage));
            self.homeless.extend(outside);
            let freed: usize = self.homeless[known..].iter().map(|&(_, units)| units).sum();
            if freed > 0 {
                self.on_way_up(stage, |node| node.used -= freed);
            }
        }
        // Earliest deadline first seldom has to move anything.
        self.homeless
            .sort_by_key(|&(block, _)| std::cmp::Reverse(windows.latest[block]));
        // Ends because each round houses at least one unit.
        while let Some(&(block, units)) = self.homeless.last() {
            let Some(end) = self.find_room(block, windows, steps) else {
                return false;
            };
            let left = units - self.augment(block, units, end);
            self.homeless.pop();
            self.homeless.extend((left > 0).then_some((block, left)));
        }
        true
    }

    fn on_way_up(&mut self, node: usize, change: impl Fn(&mut Node)) {
        let mut next = Some(node);
        while let Some(node) = next {
            change(&mut self.nodes[node]);
            next = self.nodes[node].parent;
        }
    }

    /// How many more units can go from `node` to the top of the tree.
    fn spare(&self, node: usize) -> usize {
        let Node {
            limit,
            used,
            parent,
            ..
        } = self.nodes[node];
        parent
            .map_or(usize::MAX, |parent| self.spare(parent))
            .min(limit - used)
    }

    /// Searches breadth first for a stage with room that a unit of `block` can reach by displacing others.
    fn find_room(&mut self, block: Block, windows: &Windows, steps: &mut u64) -> Option<Stage> {
        self.seen.clear();
        self.queue.clear();
        let mut found = self.enter_window(block, Step::Start, windows, steps);
        while found.is_none() {
            let node = self.queue.pop_front()?;
            let Node {
                limit,
                used,
                parent,
                ..
            } = self.nodes[node];
            if let Some(parent) = parent.filter(|_| used < limit) {
                self.enter(parent, Step::Up { child: node });
            }
            for at in 0..self.nodes[node].children.len() {
                let child = self.nodes[node].children[at];
                if self.nodes[child].used > 0 {
                    self.enter(child, Step::Down { parent: node });
                }
            }
            // Every window here holds this stage, so the two that reach furthest cover the rest.
            let blocks = self
                .pieces
                .get(node)
                .into_iter()
                .flatten()
                .map(|&(block, _)| block);
            *steps += 1 + blocks.clone().count() as u64;
            let earliest = blocks.clone().min_by_key(|&block| windows.earliest[block]);
            let latest = blocks.max_by_key(|&block| windows.latest[block]);
            found = [latest, earliest].into_iter().flatten().find_map(|block| {
                self.enter_window(block, Step::Move { stage: node, block }, windows, steps)
            });
        }
        found
    }

    fn enter(&mut self, node: usize, step: Step) {
        if !self.seen.contains(node) {
            self.seen.insert(node);
            self.came_by[node] = step;
            self.queue.push_back(node);
        }
    }

    /// Enters the stages of the window of `block`, and stops at one with room.
    fn enter_window(
        &mut self,
        block: Block,
        step: Step,
        windows: &Windows,
        steps: &mut u64,
    ) -> Option<Stage> {
        let mut from = windows.earliest[block];
        while let Some(stage) = self.seen.first_absent(from, windows.latest[block]) {
            *steps += 1;
            self.enter(stage, step);
            if self.spare(stage) > 0 {
                return Some(stage);
            }
            from = stage;
        }
        None
    }

    /// Sends up to `units` of `block` along the way found to `end`, and returns how many went.
    fn augment(&mut self, block: Block, units: usize, end: Stage) -> usize {
        let mut amount = units.min(self.spare(end));
        let mut way = Vec::new();
        let mut next = Some(end);
        while let Some(node) = next {
            way.push(node);
            let (previous, most) = match self.came_by[node] {
                Step::Start => (None, amount),
                Step::Up { child } => (
                    Some(child),
                    self.nodes[child].limit - self.nodes[child].used,
                ),
                Step::Down { parent } => (Some(parent), self.nodes[node].used),
                Step::Move { stage, block } => (Some(stage), *self.piece(stage, block)),
            };
            (next, amount) = (previous, amount.min(most));
        }
        self.on_way_up(end, |node| node.used += amount);
        for node in way {
            match self.came_by[node] {
                Step::Start => *self.piece(node, block) += amount,
                Step::Up { child } => self.nodes[child].used += amount,
                Step::Down { .. } => self.nodes[node].used -= amount,
                Step::Move { stage, block } => {
                    *self.piece(node, block) += amount;
                    *self.piece(stage, block) -= amount;
                    self.pieces[stage].retain(|&(_, units)| units > 0);
                }
            }
        }
        amount
    }

    /// The units that `block` has in `stage`.
    fn piece(&mut self, stage: Stage, block: Block) -> &mut usize {
        let pieces = &mut self.pieces[stage];
        let at = pieces
            .iter()
            .position(|piece| piece.0 == block)
            .unwrap_or_else(|| {
                pieces.push((block, 0));
                pieces.len() - 1
            });
        &mut pieces[at].1
    }
}
