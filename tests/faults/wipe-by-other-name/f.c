typedef __SIZE_TYPE__ size_t; typedef unsigned u32; void *memset(void*,int,size_t);
#if K==1
static void *(*const volatile memset_v)(void*,int,size_t)=memset;
#define WIPE(p,n) memset_v(p,0,n)
#elif K==2
void *explicit_memset(void*,int,size_t);
#define WIPE(p,n) explicit_memset(p,0,n)
#elif K==3
static __attribute__((noinline)) void ForceZero(void*p,size_t n){volatile unsigned char*v=p;while(n--)*v++=0;}
#define WIPE ForceZero
#elif K==4
#define WIPE(p,n) do { memset(p,0,n); __asm__ volatile(""::"r"(p):"memory"); } while (0)
#elif K==5
void explicit_bzero(void*,size_t);
#define WIPE explicit_bzero
#endif
void load(u32*),work(void);
void enc(u32 *m,int n){
  u32 key[8];
  load(key);
  for(int i=0;i<n;i++) m[i]=((m[i]^key[0])*key[1]+key[2])*key[3]^key[4];
  work();
  WIPE(key,sizeof key);
}
