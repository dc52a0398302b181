unsigned id(unsigned);
unsigned idx(int k){unsigned a[4]={id(1),id(2),id(3),id(4)};a[k]=9;return a[0]+a[1]*2+a[2]*3+a[3]*4;}
unsigned sw(unsigned x,unsigned y){switch(x){case 0:return y+1;case 1:return id(y)*3;case 2:y^=9;case 3:return y<<2;case 4:return y/7;case 5:return id(y)+id(x);case 7:return -y;default:return 0;}}
unsigned nl(unsigned k){__label__ o;volatile unsigned s=k;__attribute__((noinline)) void go(unsigned x){s+=x;if(x==3)goto o;}for(int i=0;i<5;i++)go(id(i));return 0;o:return s+k;}
