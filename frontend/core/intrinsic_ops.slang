// The operations that a user's `__intrinsic_op(NAME)` may name, under the names of slangc's IR. R is the result.

__op(add) R __intrinsic_op_add<R, T>(T a, T b);
__op(sub) R __intrinsic_op_sub<R, T>(T a, T b);
__op(mul) R __intrinsic_op_mul<R, T>(T a, T b);
__op(div) R __intrinsic_op_div<R, T>(T a, T b);
__op(rem) R __intrinsic_op_irem<R, T>(T a, T b);
__op(rem) R __intrinsic_op_frem<R, T>(T a, T b);
__op(shl) R __intrinsic_op_shl<R, T>(T a, T b);
__op(shr) R __intrinsic_op_shr<R, T>(T a, T b);
__op(and) R __intrinsic_op_and<R, T>(T a, T b);
__op(or) R __intrinsic_op_or<R, T>(T a, T b);
__op(xor) R __intrinsic_op_xor<R, T>(T a, T b);
__op(and) R __intrinsic_op_logicalAnd<R, T>(T a, T b);
__op(or) R __intrinsic_op_logicalOr<R, T>(T a, T b);
__op(eq) R __intrinsic_op_cmpEQ<R, T>(T a, T b);
__op(ne) R __intrinsic_op_cmpNE<R, T>(T a, T b);
__op(lt) R __intrinsic_op_cmpLT<R, T>(T a, T b);
__op(le) R __intrinsic_op_cmpLE<R, T>(T a, T b);
__op(gt) R __intrinsic_op_cmpGT<R, T>(T a, T b);
__op(ge) R __intrinsic_op_cmpGE<R, T>(T a, T b);
__op(neg) R __intrinsic_op_neg<R, T>(T a);
__op(not) R __intrinsic_op_not<R, T>(T a);
__op(not) R __intrinsic_op_bitnot<R, T>(T a);
__op(select) R __intrinsic_op_select<R, C>(C condition, R a, R b);

[__builtin(convert)] R __intrinsic_op_intCast<R, T>(T a);
[__builtin(convert)] R __intrinsic_op_floatCast<R, T>(T a);
[__builtin(convert)] R __intrinsic_op_castIntToFloat<R, T>(T a);
[__builtin(convert)] R __intrinsic_op_castFloatToInt<R, T>(T a);
[__builtin(bit_cast)] no_diff R __intrinsic_op_bitCast<R, T>(no_diff T a);
[__builtin(reinterpret)] no_diff R __intrinsic_op_reinterpret<R, T>(no_diff T a);
[__builtin(convert)] R __intrinsic_op_0<R, T>(T a);
