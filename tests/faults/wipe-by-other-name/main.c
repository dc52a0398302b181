typedef unsigned u32;
void enc(u32*,int); int leftovers(void);
void *memset(void*d,int c,unsigned k){for(volatile char*p=d;k--;)*p++=c;return d;}
void *explicit_memset(void*d,int c,unsigned k){return memset(d,c,k);}
void explicit_bzero(void*d,unsigned k){memset(d,0,k);}
void load(u32*k){k[0]=0x5ec2e75e;k[1]=3;k[2]=5;k[3]=7;k[4]=9;}
static u32 message[16];
void _start(void){enc(message,16);int n=leftovers();register int a0 asm("a0")=n,a7 asm("a7")=93;asm volatile("ecall"::"r"(a0),"r"(a7));}
