// Kahan's summation, whose error does not grow with the number of terms. It starts as {0, 0}.
typedef struct { T total, excess; } Sum;

FUNCTION void add_term(Sum* sum, T term)
{
    const T corrected = term - sum->excess, total = sum->total + corrected, excess = total - sum->total - corrected;
    sum->total = total;
    sum->excess = isfinite(excess) ? excess : 0;
}
