// The classes that describe the match-action pipeline of a programmable switch, for `tdopt place`.
//
// A program's basic blocks are placed in stages, which are numbered from 0. A description has
// exactly one def that derives from `Chip`.

#ifndef TDOPT_PIPELINE_TD
#define TDOPT_PIPELINE_TD

// Something of which every stage has a fixed amount. The def's name is the heading of a column in
// a program's resource table, in any case.
class StageResource<int perStage> {
  // The most that the blocks of one stage may use.
  int PerStage = perStage;

  // The most that the two stages of a `Fold` may use together. Unset, folds do not limit it.
  int PerFold = ?;

  // Whether blocks that are never on one execution path can use the same units. Under
  // `--share-paths`, a stage's use of such a resource is that of its heaviest path.
  bit SharedBetweenPaths = false;
}

// Two stages that are built from the same hardware, and so share each resource's `PerFold`.
// A stage is in at most one fold.
class Fold<int first, int second> {
  int First = first;
  int Second = second;
}

// Of the stages whose number leaves `phase` when divided by `period`, at most `stages` may use
// `resource` at all. A period of 2 and a phase of 0 are the even stages.
// Some stages must lie outside every cap of a chip.
class StageCap<StageResource resource, int period, int phase, int stages> {
  StageResource Resource = resource;
  int Period = period;
  int Phase = phase;
  int Stages = stages;
}

class Chip {
  // One line for `tdopt targets`.
  string Summary = "";

  // How many stages there are. Unset, the pipeline is as long as a program needs.
  int Stages = ?;

  // Reports list the resources in this order.
  list<StageResource> Resources = [];

  list<Fold> Folds = [];
  list<StageCap> Caps = [];

  // For a block A and a block B that can run after it, the least number of stages from A to B.
  // 0 lets them share a stage. The largest distance that applies counts.
  int WriteReadDistance = 1;   // A writes a variable that B reads.
  int WriteWriteDistance = 1;  // Both write a variable.
  int ReadWriteDistance = 0;   // A reads a variable that B writes.
  int ControlDistance = 0;     // Some paths from A to an exit pass through B, and some do not.
}

#endif
