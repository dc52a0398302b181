//! Decides what a debugger sees at each instruction of a stretch: the old statement, and its variables.

use super::holdings::{Holdings, Means, uses_entry_value};
use super::meaning::{Frames, Piece, Reading};
use super::{Key, stops};
use crate::File;
use crate::relate::{Moment, Original, State, StepId, Stretch, World};
use crate::scopes::{CallSite, Position};
use tdopt_asm::debug::codes::at;
use tdopt_asm::debug::{Entry, Expression, Operation, Value};
use tdopt_asm::machine::RegSet;
use tdopt_ir::constant;

/// What a stop is worth, beside each variable that it shows.
const WORTH_OF_STOP: f32 = 1.5;
const WORTH_OF_ENTRY_VALUE: f32 = 0.4;
/// A variable of a function that has called an inlined one.
const WORTH_IN_CALLER: f32 = 0.25;
/// Where a store through a pointer has been made early, or is yet to be made.
const SHARE_IF_STORES_MOVED: f32 = 0.5;
const COST_OF_OPERATION: f32 = 0.005;
const COST_OF_DISTANCE: f32 = 0.02;

/// The old statement that an instruction is shown as.
#[derive(Clone)]
pub struct Sight {
    pub step: StepId,
    pub is_stop: bool,
    pub variables: Vec<(Key, Expression)>,
}

impl Sight {
    pub fn blind(step: StepId, is_stop: bool) -> Sight {
        Sight {
            step,
            is_stop,
            variables: Vec::new(),
        }
    }
}

/// The attributes of a call site, and its parameters.
type Site = (Vec<(u64, Value)>, Vec<Entry>);

#[derive(Default)]
pub struct Seen {
    pub sight: Option<Sight>,
    /// If it is a call, the same while the callee runs.
    pub during: Option<Sight>,
    pub is_tail_call: bool,
    /// What the old entry for that call now says.
    pub site: Option<Site>,
}

/// A variable in scope, and what it holds.
struct Wanted {
    key: Key,
    pieces: Vec<Piece>,
    is_inlined: bool,
    /// How much a user wants to see it.
    worth: f32,
}

impl Wanted {
    fn locate(&self, world: &mut World, holdings: &mut Holdings) -> Option<(Expression, f32)> {
        holdings.is_inlined = self.is_inlined;
        holdings.location(world, &self.pieces)
    }
}

pub struct Viewer<'v, 'a> {
    pub file: &'a File<'a>,
    pub old: &'a Original<'a>,
    pub world: &'v mut World<'a>,
    pub frames: &'v Frames,
    pub means: &'v Means<'v>,
}

impl<'v, 'a> Viewer<'v, 'a> {
    fn reading<'r>(
        &'r mut self,
        moment: &'r Moment,
        step: StepId,
        callee: Option<u32>,
    ) -> Reading<'r, 'a> {
        let function = self.old.contexts[self.old.steps[step].context as usize].function;
        Reading {
            world: self.world,
            old: self.old,
            frames: self.frames,
            moment,
            step,
            callee,
            frame_base: self
                .file
                .subprograms
                .of(function)
                .and_then(|each| each.frame_base.as_ref()),
        }
    }

    fn wanted(&mut self, moment: &Moment, is_inside: bool) -> Vec<Wanted> {
        let (file, old) = (self.file, self.old);
        let (mut wanted, mut callee) = (Vec::new(), None);
        for step in old.callers(moment.step) {
            let context = old.steps[step].context;
            let subprogram = file.subprograms.of(old.contexts[context as usize].function);
            if let Some((subprogram, origin)) = subprogram.zip(old.steps[step].origin()) {
                let position =
                    Position::new(file.before.source, origin, is_inside || callee.is_some());
                let (first, mut reading) = (wanted.len(), self.reading(moment, step, callee));
                let (mut innermost, mut depth) = (first, usize::from(context != 0));
                subprogram.scope.visit(position, &mut |scope| {
                    if scope.is_function {
                        (innermost, depth) = (wanted.len(), depth + 1);
                    }
                    for variable in &scope.variables {
                        let holds = |place: &&Expression| {
                            !variable.has_one_location() || reading.holds_here(place)
                        };
                        let place = variable.at(position).filter(holds);
                        let pieces = place.map(|place| reading.location(place, variable.size));
                        wanted.extend(pieces.map(|pieces| Wanted {
                            key: (context, variable.entry),
                            pieces,
                            is_inlined: depth > 1,
                            worth: WORTH_IN_CALLER,
                        }));
                    }
                });
                if callee.is_none() {
                    wanted[innermost..]
                        .iter_mut()
                        .for_each(|each| each.worth = 1.0);
                }
            }
            callee = Some(context);
        }
        wanted
    }

    fn holdings<'h>(
        &self,
        stretch: &'h Stretch,
        (statement, state): &'h (u32, State),
    ) -> Holdings<'h>
    where
        'v: 'h,
    {
        let target = self.file.target;
        let instruction = self.file.after.source.instruction(target, *statement);
        let is_several = instruction.filter(|&(opcode, operands)| {
            target.isa[opcode].count > 1
                || constant::expand(target, opcode, operands).is_some_and(|steps| steps.len() > 1)
        });
        let unsteady = is_several.map(|(opcode, operands)| {
            tdopt_ir::Inst::new(opcode, operands.into()).own_writes(target)
        });
        Holdings::new(
            self.world,
            self.means,
            (state, &stretch.equalities),
            unsteady.unwrap_or_default(),
        )
    }

    fn sight(
        &mut self,
        holdings: &mut Holdings,
        moment: &Moment,
        wanted: &[Wanted],
        is_stop: bool,
    ) -> Sight {
        holdings.allow_memory(!moment.is_stale);
        let located = |each: &Wanted| Some((each.key, each.locate(self.world, holdings)?.0));
        Sight {
            step: moment.step,
            is_stop,
            variables: wanted.iter().filter_map(located).collect(),
        }
    }

    fn worth(&mut self, holdings: &mut Holdings, moment: &Moment, wanted: &[Wanted]) -> f32 {
        holdings.allow_memory(!moment.is_stale);
        let worth = |each: &Wanted| {
            let (expression, share) = each.locate(self.world, holdings)?;
            let share = share - COST_OF_OPERATION * expression.len().min(20) as f32;
            Some(
                each.worth
                    * share
                    * if uses_entry_value(&expression) {
                        WORTH_OF_ENTRY_VALUE
                    } else {
                        1.0
                    },
            )
        };
        WORTH_OF_STOP + wanted.iter().filter_map(worth).sum::<f32>()
    }

    /// Whether a statement of the new code accesses the program's memory, and whether anything can tell when.
    fn effects(&self, statement: u32) -> (bool, bool) {
        let (target, file) = (self.file.target, self.file);
        let new = file
            .after
            .source
            .instruction(target, statement)
            .map(|each| target.info(each.0));
        let step = file
            .origin(statement)
            .and_then(|origin| self.old.copies_of(origin).first());
        let old = step
            .map(|&step| &self.old.steps[step])
            .filter(|step| step.is_kept && !step.access.is_private);
        match new.filter(|info| info.accesses_memory()).zip(old) {
            Some((info, old)) => (true, old.access.is_event(info)),
            None => (false, false),
        }
    }

    /// `is_entry` says that the stretch is the first of the function.
    pub fn stretch(&mut self, stretch: &Stretch, is_entry: bool) -> Vec<Seen> {
        let (file, old, moments) = (self.file, self.old, &stretch.moments);
        let statement_of = |moment: &Moment| old.steps[moment.step].origin();
        let origins = Vec::from_iter(stretch.statements.iter().map(|each| file.origin(each.0)));
        let mut matched =
            stops::match_moments(&origins, &Vec::from_iter(moments.iter().map(statement_of)));
        let last = matched.len().saturating_sub(1);
        if let Some(own) = matched.last_mut().filter(|_| stretch.ends_together) {
            *own = moments.len().checked_sub(1);
        }
        let wanted = Vec::from_iter(moments.iter().map(|moment| self.wanted(moment, false)));
        let mut holdings = Vec::from_iter(
            stretch
                .statements
                .iter()
                .map(|each| self.holdings(stretch, each)),
        );
        let effects = Vec::from_iter(stretch.statements.iter().map(|each| self.effects(each.0)));
        let events = Vec::from_iter(
            (0..matched.len())
                .filter(|&place| effects[place].1)
                .filter_map(|place| {
                    Some((
                        place,
                        matched[place]?,
                        stretch
                            .plain_to_see
                            .binary_search(&stretch.statements[place].0)
                            .is_ok(),
                    ))
                }),
        );
        let closing_row = moments
            .last()
            .and_then(|last| file.lines.in_force(statement_of(last)?))
            .filter(|_| stretch.ends_together);

        let (mut candidates, sorted) = (Vec::new(), stops::sorted(&matched));
        for (index, moment) in moments.iter().enumerate() {
            if is_entry && index == 0 {
                candidates.push((0, Vec::from_iter(origins.first().map(|_| (0, 1e3)))));
                continue;
            }
            let Some(row) = statement_of(moment).and_then(|statement| file.lines.stop(statement))
            else {
                continue;
            };
            let (window, natural) = stops::window(&sorted, index);
            // At a stop, static variables must be as they were there. A backtrace must show a call's own line.
            let is_fit = |&place: &usize| {
                events
                    .iter()
                    .all(|event| !event.2 || (event.0 < place) == (event.1 < index))
                    && (place < last
                        || index + 1 == moments.len()
                        || closing_row.is_none_or(|call| call.is_on_line_of(&row)))
            };
            let weighed = window.filter(is_fit).map(|place| {
                let worth = self.worth(&mut holdings[place], moment, &wanted[index]);
                let is_in_order = events
                    .iter()
                    .all(|event| (event.0 < place) == (event.1 < index));
                let worth = if is_in_order {
                    worth
                } else {
                    worth * SHARE_IF_STORES_MOVED
                };
                (
                    place,
                    worth - COST_OF_DISTANCE * place.abs_diff(natural) as f32,
                )
            });
            candidates.push((index, weighed.collect()));
        }
        let chosen = stops::choose(matched.len(), &candidates);

        let at_start = stretch
            .start
            .as_ref()
            .map(|start| (start, self.wanted(start, false)));
        let (mut seen, mut current) = (Vec::new(), None);
        for (place, holdings) in holdings.iter_mut().enumerate() {
            let next_stop = chosen[place..].iter().flatten().next();
            let is_in_order =
                |&own: &usize| Some(own) >= current && next_stop.is_none_or(|&next| own < next);
            current = chosen[place]
                .or(matched[place].filter(is_in_order))
                .or(current);
            // An instruction that may fault, or that calls, must show its own line.
            let is_itself = effects[place].0 || place == last && stretch.ends_together;
            let shown = chosen[place].or(if is_itself { matched[place] } else { current });
            let sight = match (shown, &at_start) {
                (Some(index), _) => Some(self.sight(
                    holdings,
                    &moments[index],
                    &wanted[index],
                    chosen[place].is_some(),
                )),
                (None, Some(_)) if is_itself => {
                    let copies = origins[place].map_or(&[][..], |origin| old.copies_of(origin));
                    copies.first().map(|&step| Sight::blind(step, false))
                }
                (None, Some((start, wanted))) => Some(self.sight(holdings, start, wanted, false)),
                (None, None) => None,
            };
            seen.push(Seen {
                sight,
                ..Seen::default()
            });
        }
        if let (Some(seen), Some((Some(moment), state))) = (seen.last_mut(), &stretch.during_call) {
            let mut holdings = Holdings::new(
                self.world,
                self.means,
                (state, &stretch.equalities),
                RegSet::EMPTY,
            );
            if stretch.is_tail_call {
                holdings.release();
            }
            // The callee may be changing any memory but the private slots.
            let (wanted, before) = (self.wanted(moment, true), &stretch.statements[last].1);
            holdings.allow_memory(false);
            let located =
                |each: &Wanted| Some((each.key, each.locate(self.world, &mut holdings)?.0));
            let variables = wanted.iter().filter_map(located).collect();
            seen.during = (!stretch.is_tail_call).then_some(Sight {
                step: moment.step,
                is_stop: false,
                variables,
            });
            let function = old.contexts[old.steps[moment.step].context as usize].function;
            let site = file
                .subprograms
                .of(function)
                .and_then(|each| each.calls.get(&statement_of(moment)?));
            holdings.is_inlined =
                old.steps[moment.step].context != 0 || site.is_some_and(|site| site.is_inlined);
            seen.site = site.map(|site| self.call_site(site, moment, before, &mut holdings));
        }
        seen
    }

    /// `before` is the new state before the call, and `holdings` what is left of it in the callee.
    fn call_site(
        &mut self,
        site: &CallSite,
        moment: &Moment,
        before: &State,
        holdings: &mut Holdings,
    ) -> Site {
        let mut translate = |this: &mut Self, attribute: &(u64, Value), passed_in: Option<u16>| {
            let Value::Expression(expression) = &attribute.1 else {
                return Some(attribute.clone());
            };
            let passed = passed_in.and_then(|number| crate::register(this.file.target, number));
            let value = match passed {
                Some(reg) => this
                    .file
                    .target
                    .integers
                    .contains(reg)
                    .then(|| before.registers[reg.index()])?,
                None => this.reading(moment, moment.step, None).value(expression)?,
            };
            Some((
                attribute.0,
                Value::Expression(holdings.compute(this.world, value)?),
            ))
        };
        let attributes = site
            .entry
            .attributes
            .iter()
            .filter_map(|each| translate(self, each, None))
            .collect();
        let mut parameters = Vec::new();
        for parameter in &site.parameters {
            let passed_in = match parameter.get(at::LOCATION) {
                Some(Value::Expression(place)) => match place[..] {
                    [Operation::Register(number)] => Some(number),
                    _ => continue,
                },
                _ => None,
            };
            let mut entry = parameter.clone();
            let is_value =
                |each: &&(u64, Value)| matches!(each.0, at::CALL_VALUE | at::GNU_CALL_SITE_VALUE);
            entry
                .attributes
                .retain(|each| each.0 == at::LOCATION || !matches!(each.1, Value::Expression(_)));
            if let Some(value) = parameter
                .attributes
                .iter()
                .find(is_value)
                .and_then(|each| translate(self, each, passed_in))
            {
                entry.attributes.push(value);
                parameters.push(entry);
            }
        }
        (attributes, parameters)
    }
}
