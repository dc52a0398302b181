unsigned cg2(const unsigned char*p){static const int t[]={&&A-&&A,&&B-&&A,&&C-&&A};unsigned x=1;goto*(&&A+t[*p++]);A:x+=3;goto*(&&A+t[*p++]);B:x*=5;goto*(&&A+t[*p++]);C:return x;}
