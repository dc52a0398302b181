//! Reads a loop's limit in place of its counter, after a test that has found the two equal. An outer
//! loop that takes its next limit from the inner counter then shows its step.

use tdopt_ir::analysis::branch::Relation;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::trip_count::{Counter, Limit};
use tdopt_ir::ssa::SsaFunction;

/// It leaves the survey stale.
pub(super) fn replace(survey: &Survey, function: &mut SsaFunction) {
    for each in survey.loops().ids() {
        let Some(counter) = Counter::find(survey, function, each) else {
            continue;
        };
        let (Some(value), Some(Limit::Register(limit))) = (counter.value, counter.limit) else {
            continue;
        };
        let is_equal = counter.relation == Relation::DIFFERENT
            && counter.width == survey.target.isa.address_width
            && survey.cfg.only_predecessor(counter.exit) == Some(counter.block);
        let outer = survey
            .index
            .phi(function, limit)
            .and(survey.index.block(limit));
        let Some(outer) = outer
            .and_then(|header| survey.loops().headed_by(header))
            .filter(|_| is_equal)
        else {
            continue;
        };
        for &id in survey
            .blocks(outer)
            .iter()
            .filter(|&&id| survey.cfg.dominates(counter.exit, id))
        {
            for inst in &mut function[id].insts {
                inst.map_uses(survey.target, |var| if var == value { limit } else { var });
            }
        }
    }
}
