// The interfaces of numbers, arrays and functions, and the operators that they give.

interface IDefaultInitializable {
    __init();
}

interface IComparable {
    bool equals(This other);
    bool lessThan(This other);
    bool lessThanOrEquals(This other);
}

interface IRangedValue {
    static const This maxValue;
    static const This minValue;
}

interface IArithmetic : IComparable {
    [Differentiable] This add(This other);
    [Differentiable] This sub(This other);
    [Differentiable] This mul(This other);
    [Differentiable] This div(This other);
    [Differentiable] This mod(This other);
    [Differentiable] This neg();
    __init(int value);
}

interface ILogical : IComparable {
    This shl(int count);
    This shr(int count);
    This bitAnd(This other);
    This bitOr(This other);
    This bitXor(This other);
    This bitNot();
    This and(This other);
    This or(This other);
    This not();
    __init(int value);
}

interface IInteger : IArithmetic, ILogical {
    [__builtin(convert)] int toInt();
    [__builtin(convert)] int64_t toInt64();
    [__builtin(convert)] uint toUInt();
    [__builtin(convert)] uint64_t toUInt64();
    __init(int64_t value);
}

interface IDifferentiableArithmetic : IArithmetic, IDifferentiable {}

interface IFloat : IDifferentiableArithmetic {
    [Differentiable] __init(float value);
    [Differentiable] float toFloat();
    [Differentiable] This scale<U : __BuiltinFloatingPointType>(U factor);
}

// How the built-in types meet those requirements.
interface __Operable : IArithmetic {
    __op(eq) bool equals(This other);
    __op(lt) bool lessThan(This other);
    __op(le) bool lessThanOrEquals(This other);
    __op(add) This add(This other);
    __op(sub) This sub(This other);
    __op(mul) This mul(This other);
    __op(div) This div(This other);
    __op(rem) This mod(This other);
    __op(neg) This neg();
}

interface __Bitwise : ILogical {
    __op(eq) bool equals(This other);
    __op(lt) bool lessThan(This other);
    __op(le) bool lessThanOrEquals(This other);
    __op(shl) This shl(int count);
    __op(shr) This shr(int count);
    __op(and) This bitAnd(This other);
    __op(or) This bitOr(This other);
    __op(xor) This bitXor(This other);
    __op(not) This bitNot();
    This and(This other) { return This(int(!equals(This(0)) && !other.equals(This(0)))); }
    This or(This other) { return This(int(!equals(This(0)) || !other.equals(This(0)))); }
    This not() { return This(int(equals(This(0)))); }
}

interface __BuiltinType : IDefaultInitializable {}
interface __BuiltinArithmeticType : __BuiltinType, __Operable, IRangedValue, IArithmeticAtomicable, ICoopElement {}
interface __BuiltinSignedArithmeticType : __BuiltinArithmeticType {}
interface __BuiltinLogicalType : __BuiltinType, __Bitwise {}
interface __BuiltinIntegerType : __BuiltinArithmeticType, __BuiltinLogicalType, IBitAtomicable {}
interface __BuiltinInt8Type : __BuiltinIntegerType {}
interface __BuiltinInt16Type : __BuiltinIntegerType {}
interface __BuiltinInt32Type : __BuiltinIntegerType {}
interface __BuiltinInt64Type : __BuiltinIntegerType {}

interface __BuiltinRealType : __BuiltinSignedArithmeticType, IFloat {
    float toFloat() { return float(this); }
    This scale<U : __BuiltinFloatingPointType>(U factor) { return this * This(factor); }
    static This getPi() { return This(3.14159265358979323846); }
}

interface __BuiltinFloatingPointType : __BuiltinRealType, IFloatingPointCoopElement {}

interface ITexelElement {
    associatedtype Element : __BuiltinArithmeticType;
    static const int elementCount;
}

extension<T : __BuiltinArithmeticType> T : ITexelElement {
    typealias Element = T;
    static const int elementCount = 1;
    __init<U : __NarrowFloat>(U value) { this = T(value.__widen()); }
}

extension<T : __BuiltinArithmeticType, let N : int> vector<T, N> : ITexelElement {}

interface __EnumType : __Bitwise, IDefaultInitializable {
    associatedtype __Tag : __BuiltinIntegerType;
}

T operator+<T : IArithmetic>(T a, T b) { return a.add(b); }
T operator-<T : IArithmetic>(T a, T b) { return a.sub(b); }
T operator*<T : IArithmetic>(T a, T b) { return a.mul(b); }
T operator/<T : IArithmetic>(T a, T b) { return a.div(b); }
T operator%<T : IArithmetic>(T a, T b) { return a.mod(b); }
T operator-<T : IArithmetic>(T a) { return a.neg(); }
T operator+<T : IArithmetic>(T a) { return a; }
bool operator==<T : IComparable>(T a, T b) { return a.equals(b); }
bool operator!=<T : IComparable>(T a, T b) { return !a.equals(b); }
bool operator< <T : IComparable>(T a, T b) { return a.lessThan(b); }
bool operator<=<T : IComparable>(T a, T b) { return a.lessThanOrEquals(b); }
bool operator> <T : IComparable>(T a, T b) { return b.lessThan(a); }
bool operator>=<T : IComparable>(T a, T b) { return b.lessThanOrEquals(a); }
T operator&<T : ILogical>(T a, T b) { return a.bitAnd(b); }
T operator|<T : ILogical>(T a, T b) { return a.bitOr(b); }
T operator^<T : ILogical>(T a, T b) { return a.bitXor(b); }
T operator~<T : ILogical>(T a) { return a.bitNot(); }
T operator<< <T : ILogical>(T a, int count) { return a.shl(count); }
T operator>> <T : ILogical>(T a, int count) { return a.shr(count); }
T operator&&<T : ILogical>(T a, T b) { return a.and(b); }
T operator||<T : ILogical>(T a, T b) { return a.or(b); }
T operator!<T : ILogical>(T a) { return a.not(); }

interface IArray<T> {
    int getCount();
    __subscript(int index) -> T { [Differentiable] get; }
}

interface IRWArray<T> : IArray<T> {
    __subscript(int index) -> T { [Differentiable] get; [Differentiable] set; }
}

interface IMutatingFunc<R, each P> {
    [mutating] R operator()(expand each P arguments);
}

interface IFunc<R, each P> : IMutatingFunc<R, P> {
    R operator()(expand each P arguments);
}

interface IDifferentiableMutatingFunc<R : IDifferentiable, each P : IDifferentiable> : IMutatingFunc<R, P> {
    [Differentiable] [mutating] R operator()(expand each P arguments);
}

interface IDifferentiableFunc<R : IDifferentiable, each P : IDifferentiable> : IFunc<R, P>, IDifferentiableMutatingFunc<R, P> {
    [Differentiable] R operator()(expand each P arguments);
}
