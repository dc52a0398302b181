#!/bin/sh
# A compiler whose "C" is assembly, and whose objects and programs are copies of their inputs.
case " $* " in *" -### "*)
    for word; do case $word in -###|-c|-l*) ;; *) planned="$planned $word" ;; esac; done
    printf 'Target: %s\n cc1 "-march=rv32im" -O2 %s\n' "${MOCK_TRIPLE:-riscv64-unknown-elf}" "$planned" >&2
    exit
esac
echo "$*" >>log
inputs= output= ending= refuses=
while [ $# -gt 0 ]; do
    case $1 in
    -o) output=$2; shift ;;
    -x | -MF | -MQ | -include) shift ;;
    -S) ending=s ;;
    -E) output=- ;;
    -) inputs="$inputs -" refuses=$MOCK_NO_ASSEMBLER ;;
    -*) ;;
    *) inputs="$inputs $1" ;;
    esac
    shift
done
text=$(cat $inputs) || exit 1
[ -z "$refuses" ] || exit 1
case $text in *broken*) echo "mock: broken source" >&2; exit 7 ;; esac
case $text in *"${MOCK_REFUSE:-nothing at all}"*) echo "mock: refused" >&2; exit 1 ;; esac
[ -n "$output" ] || output=$(basename $inputs .c).${ending:-o}
if [ "$output" = - ]; then echo "$text"; else echo "$text" >"$output"; fi
