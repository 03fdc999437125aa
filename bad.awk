!/_start/{n=split($0,l,"\n"); s=""; for(i=2;i<=n;i++){split(l[i],w," "); s=s" "(w[2]~/unknown/?w[1]:w[2])} print s}
