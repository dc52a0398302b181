// An invented switch of 20 stages, to copy when you describe a real one. The pipeline turns back on
// itself halfway, so the first stage lies beside the last and shares its memory.

include "Pipeline.td"

defvar Length = 20;

// Blocks of table memory.
def SRAM : StageResource<12> { let PerFold = 18; }

// Counters and meters, which keep state from one packet to the next.
def METER : StageResource<2>;

let SharedBetweenPaths = true in {
  // Bytes of match key.
  def CROSSBAR : StageResource<32>;
  // Slots of the action word.
  def ACTION : StageResource<24>;
}

def Hairpin20 : Chip {
  let Summary = "Example switch pipeline of 20 stages, folded end to end";
  let Stages = Length;
  let Resources = [SRAM, METER, CROSSBAR, ACTION];
  let Folds = !foreach(stage, !range(!div(Length, 2)), Fold<stage, !sub(!sub(Length, 1), stage)>);

  // Every fourth stage borrows its meters from a pool that can serve two of them.
  let Caps = [StageCap<METER, 4, 3, 2>];

  // A result takes one more stage to reach a match key than to be overwritten.
  let WriteReadDistance = 2;
  let WriteWriteDistance = 1;
}
