// The switch pipeline of problem D of the 2022 Huawei Cup graduate modelling contest, which is the
// source of every figure here.

include "Pipeline.td"

def TCAM : StageResource<1> { let PerFold = 1; }

let SharedBetweenPaths = true in {
  def HASH : StageResource<2> { let PerFold = 3; }
  def ALU  : StageResource<56>;
}

def QUALIFY : StageResource<64>;

def PISA : Chip {
  let Summary = "PISA switch pipeline of any length, with its first 32 stages folded";
  let Resources = [TCAM, HASH, ALU, QUALIFY];

  // Stage 0 with stage 16, and so on up to 15 with 31.
  let Folds = !foreach(stage, !range(16), Fold<stage, !add(stage, 16)>);

  // At most five even stages hold TCAM.
  let Caps = [StageCap<TCAM, 2, 0, 5>];

  let WriteReadDistance = 1;
  let WriteWriteDistance = 1;
  let ReadWriteDistance = 0;
  let ControlDistance = 0;
}
