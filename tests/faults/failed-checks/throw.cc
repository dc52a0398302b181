extern volatile int one; static __attribute__((noinline)) int thr(int x){ int a=x*one,b=a*7+one,c=b/3*one; if(a>3) throw a+b+c; return a+b*c;} int f(int x){try{return thr(x);}catch(int e){return e;}}
