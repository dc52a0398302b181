#include <stdio.h>

extern unsigned (*const forms[])(unsigned);

int main(void) {
  for (int form = 0; forms[form]; form++)
    printf("%d: %x %x %x\n", form, forms[form](0), forms[form](1), forms[form](2));
}
