//! Scalar replacement: keeps in registers what a loop would load again, or store and load back.

use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::machine::{Move, Op, Opcode, Target};
use tdopt_ir::nest::dependence::{Distance, Site, sites};
use tdopt_ir::nest::{Access, Carried, Condition, Loop, Polynomial, Renaming, Scope, Statement};
use tdopt_ir::{Function, Inst, Operand, Operands, Var, idiom};

/// Makes the statements of a nest, for one function.
#[derive(Clone, Copy)]
pub(super) struct Maker<'a> {
    pub target: &'a Target,
    pub function: &'a Function,
}

impl Maker<'_> {
    pub fn apply(
        self,
        scope: &mut Scope,
        op: Op,
        left: Var,
        right: Operand,
        out: &mut Vec<Statement>,
    ) -> Option<Var> {
        let to = scope.fresh();
        out.push(Statement::Compute(idiom::binary(
            self.target,
            self.function,
            op,
            to,
            left,
            right,
        )?));
        Some(to)
    }

    pub fn number(self, scope: &mut Scope, value: i64, out: &mut Vec<Statement>) -> Var {
        let def = scope.fresh();
        out.push(Statement::Linear(def, value.into()));
        def
    }

    /// The `bits` from bit `low` on, extended to a word.
    pub fn field(
        self,
        scope: &mut Scope,
        from: Var,
        [low, bits]: [u8; 2],
        is_signed: bool,
        out: &mut Vec<Statement>,
    ) -> Option<Var> {
        let down = if is_signed {
            Op::ShiftRightSigned
        } else {
            Op::ShiftRight
        };
        let shifts = [
            (Op::ShiftLeft, scope.width - low - bits),
            (down, scope.width - bits),
        ];
        let mut needed = shifts.into_iter().filter(|shift| shift.1 > 0);
        needed.try_fold(from, |value, (op, by)| {
            self.apply(scope, op, value, Operand::Imm(by.into()), out)
        })
    }

    /// What a load of this shape gives from the bytes that `earlier` has loaded or stored.
    fn reloaded(
        self,
        scope: &mut Scope,
        earlier: &Access,
        shape: Move,
        out: &mut Vec<Statement>,
    ) -> Option<Var> {
        if is_exact(scope, earlier, shape) {
            return Some(earlier.data);
        }
        shape
            .signed_width
            .is_none_or(|width| width == scope.width)
            .then_some(())?;
        self.field(
            scope,
            earlier.data,
            [0, 8 * shape.bytes],
            shape.signed_width.is_some(),
            out,
        )
    }
}

/// Whether an access's register holds just what a load of this shape would give.
fn is_exact(scope: &Scope, earlier: &Access, shape: Move) -> bool {
    8 * shape.bytes == scope.width
        || (!earlier.is_store && earlier.shape.signed_width == shape.signed_width)
}

/// The tests that keep each of the stores from the load's bytes.
fn untouched<'a>(
    target: &Target,
    scope: &Scope,
    stores: impl Iterator<Item = &'a Site<'a>>,
    load: &Site,
    distances: &[Distance],
) -> Option<Vec<Condition>> {
    let each = stores.map(|store| scope.independence(target, store, load, distances));
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Linear(Polynomial),
    Compute(Opcode, Operands),
}

/// Computes and loads each value of a body once. With `extends`, a load also gives way to the extension
/// of a value that has its bits. Returns how many loads went.
pub(super) fn share(maker: Maker, scope: &mut Scope, own: &mut Loop, extends: bool) -> usize {
    let (target, old) = (maker.target, std::mem::take(&mut own.body));
    let (sites, mut names, mut known) = (
        sites(target, &old),
        Renaming::default(),
        FxHashMap::default(),
    );
    let mut gone = 0;
    for (place, statement) in old.iter().enumerate() {
        let mut new = [statement.clone()];
        names.apply(target, &mut new);
        let (def, key) = match &new[0] {
            Statement::Linear(def, value) => (Some(*def), Some(Key::Linear(value.clone()))),
            Statement::Compute(inst) if target.info(inst.opcode).is_pure => {
                (inst.result(target), Some(key_of(target, inst)))
            }
            other => (other.as_load().map(|load| load.data), None),
        };
        let from_memory = |scope: &mut Scope, out: &mut Vec<Statement>| {
            let load = statement.as_load()?;
            let is_same =
                |its: &&Access| its.address == load.address && its.shape.bytes == load.shape.bytes;
            let (from, earlier) = old[..place]
                .iter()
                .enumerate()
                .rev()
                .find_map(|(at, each)| Some((at, each.as_access().filter(is_same)?)))?;
            (extends || is_exact(scope, earlier, load.shape)).then_some(())?;
            let between = sites
                .iter()
                .filter(|site| (from + 1..place).contains(&site.places[0]));
            let site = sites.iter().find(|site| site.places[0] == place)?;
            scope.require_all(untouched(target, scope, between, site, &[])?)?;
            let earlier = Access {
                data: names.get(earlier.data),
                ..earlier.clone()
            };
            maker
                .reloaded(scope, &earlier, load.shape, out)
                .filter(|var| var.is_virtual())
        };
        let same = match (def, key) {
            (Some(def), Some(key)) => {
                Some(*known.entry(key).or_insert(def)).filter(|&first| first != def)
            }
            _ => from_memory(scope, &mut own.body).inspect(|_| gone += 1),
        };
        match def.zip(same) {
            Some((def, same)) => names.set(def, same),
            None => own.body.extend(new),
        }
    }
    own.carried
        .iter_mut()
        .for_each(|each| each.next = names.get(each.next));
    gone
}

fn key_of(target: &Target, inst: &Inst) -> Key {
    let mut nameless = inst.clone();
    nameless.map_defs(target, |_| Var::UNDEFINED);
    Key::Compute(inst.opcode, nameless.operands)
}

/// Moves what is the same in every iteration before the loop; with `loads`, loads too.
pub(super) fn hoist(
    target: &Target,
    scope: &mut Scope,
    mut own: Loop,
    loads: bool,
) -> Vec<Statement> {
    let mut inside = FxHashSet::from_iter(own.carried.iter().map(|each| each.current));
    let (sites, mut moves) = (own.sites(target), Vec::new());
    for (place, statement) in own.body.iter().enumerate() {
        let is_steady = statement.polynomial().is_none_or(|sum| !sum.has(own.index))
            && !statement
                .inputs(target)
                .iter()
                .any(|var| inside.contains(var));
        let may_move = is_steady
            && match statement {
                Statement::Linear(..) => true,
                Statement::Compute(inst) => target.info(inst.opcode).is_pure,
                Statement::Access(access) if loads && !access.is_store => {
                    let site = sites.iter().find(|site| site.places[1] == place);
                    let tests = site.and_then(|site| {
                        untouched(target, scope, sites.iter(), site, &[Distance::Any])
                    });
                    tests.and_then(|tests| scope.require_all(tests)).is_some()
                }
                _ => false,
            };
        inside.extend(statement.defs(target).into_iter().filter(|_| !may_move));
        moves.push(may_move);
    }
    let mut moves = moves.into_iter();
    let mut new = Vec::from_iter(own.body.extract_if(.., |_| moves.next() == Some(true)));
    new.push(Statement::Loop(own));
    new
}

/// Keeps a place that each iteration stores to in a register, and stores it after the loop.
pub(super) fn promote(maker: Maker, scope: &mut Scope, own: &Loop) -> Option<Vec<Statement>> {
    let (target, sites) = (maker.target, own.sites(maker.target));
    let stores = own.body.iter().rev().filter_map(Statement::as_access);
    let mut steady = stores.filter(|access| access.is_store && !access.address.has(own.index));
    let is_member = |store: &Access, statement: &Statement| {
        statement
            .as_access()
            .is_some_and(|its| its.address == store.address && its.shape.bytes == store.shape.bytes)
    };
    let store = steady.find(|store| {
        let (members, others): (Vec<_>, Vec<_>) = sites
            .iter()
            .partition(|site| is_member(store, &own.body[site.places[1]]));
        let pairs = members.iter().flat_map(|member| {
            others
                .iter()
                .flat_map(move |other| [[member, other], [other, member]])
        });
        let tests =
            pairs.map(|[source, sink]| scope.independence(target, source, sink, &[Distance::Any]));
        let tests: Option<Vec<_>> = tests.collect();
        tests
            .and_then(|tests| scope.require_all(tests.concat()))
            .is_some()
    })?;
    let (mut new, mut before) = (
        Loop {
            body: Vec::new(),
            ..own.clone()
        },
        Vec::new(),
    );
    let (start, current, last) = (scope.fresh(), scope.fresh(), scope.fresh());
    let (mut held, mut names) = (
        Access {
            data: current,
            ..store.clone()
        },
        Renaming::default(),
    );
    for statement in &own.body {
        match statement
            .as_access()
            .filter(|_| is_member(store, statement))
        {
            Some(access) if access.is_store => held.data = names.get(access.data),
            Some(load) => {
                before.extend((held.data == current && before.is_empty()).then(|| {
                    Statement::Access(Access {
                        data: start,
                        ..load.clone()
                    })
                }));
                names.set(
                    load.data,
                    maker.reloaded(scope, &held, load.shape, &mut new.body)?,
                );
            }
            None => new.body.push(statement.clone()),
        }
    }
    names.apply(target, &mut new.body);
    new.carried
        .iter_mut()
        .for_each(|each| each.next = names.get(each.next));
    before.extend(
        before
            .is_empty()
            .then(|| Statement::Linear(start, 0.into())),
    );
    new.carried.push(Carried {
        start,
        current,
        next: Some(held.data).filter(|var| var.is_virtual())?,
        last,
    });
    before.extend([
        Statement::Loop(new),
        Statement::Access(Access {
            data: last,
            ..store.clone()
        }),
    ]);
    Some(before)
}

/// Predictive commoning: a load of what the iteration before has loaded or stored takes that from a register.
pub(super) fn carry(maker: Maker, scope: &mut Scope, own: &Loop) -> Option<Vec<Statement>> {
    let (target, sites) = (maker.target, own.sites(maker.target));
    let (mut new, mut before, mut gone) = (own.clone(), Vec::new(), Vec::new());
    let unconditional = Vec::from_iter(
        sites
            .iter()
            .filter(|site| own.body[site.places[1]].as_access().is_some()),
    );
    for site in unconditional.iter().filter(|site| !site.is_store) {
        let load = site.access?;
        let ahead = load.address.plus(1, &load.address.step(own.index));
        let is_source = |its: &&&Site| {
            its.access.is_some_and(|its| {
                its.address == ahead && its.shape.bytes == load.shape.bytes && its.data.is_virtual()
            })
        };
        let Some(source) = unconditional
            .iter()
            .rfind(is_source)
            .filter(|_| ahead != load.address)
        else {
            continue;
        };
        let later = sites
            .iter()
            .filter(|other| other.places[1] > source.places[1]);
        let earlier = sites
            .iter()
            .filter(|other| other.places[1] < site.places[1]);
        let tests = untouched(target, scope, later, site, &[Distance::Within(1, 1)])
            .zip(untouched(target, scope, earlier, site, &[Distance::SAME]));
        if tests
            .and_then(|(first, second)| scope.require_all([first, second].concat()))
            .is_none()
        {
            continue;
        }
        let (start, next) = (
            scope.fresh(),
            maker.reloaded(scope, source.access?, load.shape, &mut new.body)?,
        );
        before.push(Statement::Access(Access {
            data: start,
            address: load.address.at(own.index, &0.into()),
            ..load.clone()
        }));
        new.carried.push(Carried {
            start,
            current: load.data,
            next,
            last: scope.fresh(),
        });
        gone.push(load.data);
    }
    new.body.retain(|statement| {
        statement
            .as_load()
            .is_none_or(|load| !gone.contains(&load.data))
    });
    before.push(Statement::Loop(new));
    Some(before).filter(|_| !gone.is_empty())
}
