// The types that the compiler knows by name. [__builtin] functions are written by frontend/mono/builtins.c.

struct void {}
struct bool : __BuiltinLogicalType {}
struct int8_t : __BuiltinInt8Type, __BuiltinSignedArithmeticType { static const int8_t maxValue = 127; static const int8_t minValue = -128; }
struct int16_t : __BuiltinInt16Type, __BuiltinSignedArithmeticType { static const int16_t maxValue = 32767; static const int16_t minValue = -32768; }
struct int : __BuiltinInt32Type, __BuiltinSignedArithmeticType { static const int maxValue = 2147483647; static const int minValue = -2147483648; }
struct int64_t : __BuiltinInt64Type, __BuiltinSignedArithmeticType { static const int64_t maxValue = 0x7FFFFFFFFFFFFFFFll; static const int64_t minValue = ~maxValue; }
struct uint8_t : __BuiltinInt8Type { static const uint8_t maxValue = 255; static const uint8_t minValue = 0; }
struct uint16_t : __BuiltinInt16Type { static const uint16_t maxValue = 65535; static const uint16_t minValue = 0; }
struct uint : __BuiltinInt32Type { static const uint maxValue = 0xFFFFFFFFu; static const uint minValue = 0; }
struct uint64_t : __BuiltinInt64Type { static const uint64_t maxValue = 0xFFFFFFFFFFFFFFFFull; static const uint64_t minValue = 0; }
struct half : __BuiltinFloatingPointType { static const half maxValue = 65504.0; static const half minValue = -65504.0; }
struct float : __BuiltinFloatingPointType { static const float maxValue = 3.4028234663852886e38; static const float minValue = -maxValue; }
struct double : __BuiltinFloatingPointType { static const double maxValue = 1.7976931348623157e308l; static const double minValue = -maxValue; }

struct String {}
typealias string = String;
typealias NativeString = String;
struct NullDifferential : IDifferentiable { typealias Differential = NullDifferential; }
struct __None {}
struct __Null {}
struct __List {}

struct vector<T = float, let N : int = 4> {
    typealias Element = T;
    static const int elementCount = N;
}

extension<T, let N : int> vector<T, N> : IRWArray<T> {
    int getCount() { return N; }
}

extension<T : __BuiltinIntegerType, let N : int> vector<T, N> : __Operable, __Bitwise, IBitAtomicable {}

extension<T : __BuiltinFloatingPointType, let N : int> vector<T, N> : __Operable, IFloat, IArithmeticAtomicable {
    typealias Differential = vector<T, N>;
    float toFloat() { return float(this[0]); }
    This scale<U : __BuiltinFloatingPointType>(U factor) { return this * T(factor); }
}

struct matrix<T = float, let R : int = 4, let C : int = 4> {
    typealias Element = T;
    static const int rowCount = R;
    static const int columnCount = C;
}

extension<T, let R : int, let C : int> matrix<T, R, C> : IRWArray<vector<T, C>> {
    int getCount() { return R; }
}

extension<T : __BuiltinIntegerType, let R : int, let C : int> matrix<T, R, C> : __Operable {}

extension<T : __BuiltinFloatingPointType, let R : int, let C : int> matrix<T, R, C> : __Operable, IFloat {
    typealias Differential = matrix<T, R, C>;
    float toFloat() { return float(this[0][0]); }
    This scale<U : __BuiltinFloatingPointType>(U factor) { return this * T(factor); }
}

struct Array<T, let N : int> : IRWArray<T> {
    int getCount() { return N; }
}

extension<T : IDifferentiable, let N : int> Array<T, N> : IDifferentiable {
    typealias Differential = Array<T.Differential, N>;
}

extension<T : IDifferentiablePtrType, let N : int> Array<T, N> : IDifferentiablePtrType {
    typealias Differential = Array<T.Differential, N>;
}

Array<T, N> makeArrayFromElement<T, let N : int>(T element) {
    Array<T, N> array;
    for (int i = 0; i < N; i++)
        array[i] = element;
    return array;
}

T __default<T>() { return {}; }

// ---- Memory ----

interface IBufferDataLayout {}
struct DefaultDataLayout : IBufferDataLayout {}
struct DefaultPushConstantDataLayout : IBufferDataLayout {}
struct ScalarDataLayout : IBufferDataLayout {}
struct CDataLayout : IBufferDataLayout {}
struct Std140DataLayout : IBufferDataLayout {}
struct Std430DataLayout : IBufferDataLayout {}

enum Access { ReadWrite, Read, Immutable }
enum AddressSpace { Device = 0, UserPointer = 0, GroupShared = 1 }

struct Ptr<T, let access : Access = Access.ReadWrite, let space : AddressSpace = AddressSpace.Device, L = DefaultDataLayout> {}
typealias LayoutPtr<T, L> = Ptr<T, Access.ReadWrite, AddressSpace.Device, L>;
typealias ImmutablePtr<T> = Ptr<T, Access.Immutable>;

[__transparent] struct ConstBufferPointer<T, let alignment : int = 16> {
    T* __address;

    T get() { return *__address; }
    __subscript(int index) -> T { get { return __address[index]; } }
    bool isValid() { return __address != nullptr; }
    uint64_t toUInt() { return uint64_t(__address); }
    static This fromUInt(uint64_t address) { return { (T*)address }; }
}

struct ConstantBuffer<T, L = DefaultDataLayout> {}
struct ParameterBlock<T> {}

// As a function's result, it makes a call a place.
typealias Ref<T> = T;

extension<T, L> StructuredBuffer<T, L> : IArray<T> {}
extension<T, L> RWStructuredBuffer<T, L> : IRWArray<T> {}

[__builtin(reinterpret)] no_diff T reinterpret<T, U>(no_diff U value);
[__builtin(bit_cast)] no_diff T bit_cast<T, U>(no_diff U value);
[__builtin(convert)] T __slang_noop_cast<T, U>(U value);
[__builtin(load_bytes)] no_diff T __loadBytes<T, B>(B buffer, uint offset);
[__builtin(store_bytes)] void __storeBytes<T, B>(B buffer, uint offset, no_diff T value);
[__builtin(convert)] T __realCast<T : __BuiltinArithmeticType, U : __BuiltinArithmeticType>(U value);
[__builtin(convert)] vector<T, N> __realCast<T : __BuiltinArithmeticType, U : __BuiltinArithmeticType, let N : int>(vector<U, N> value);
[__builtin(convert)] T __intCast<T : __BuiltinType, U : __BuiltinType>(U value);
[__builtin(convert)] T __int_cast<T : __BuiltinType, U : __BuiltinType>(U value);
[__builtin(convert)] T __arithmetic_cast<T : __BuiltinArithmeticType, U : __BuiltinArithmeticType>(U value);
[__builtin(create_object)] no_diff T createDynamicObject<T, U>(uint typeId, no_diff U data);
no_diff T createDynamicObject<T>(uint typeId) { return createDynamicObject<T, uint>(typeId, 0); }

// ---- Tuples and optional values ----

struct Tuple<each T> {}

extension<each T : IDifferentiable> Tuple<T> : IDifferentiable {
    typealias Differential = Tuple<expand (each T).Differential>;
}

// Tuples are ordered by their first members that differ.
extension<each T : IComparable> Tuple<T> : IComparable {
    int __compare(This other) {
        int order = 0;
        expand order = order != 0 ? order : (each this).equals(each other) ? 0 : (each this).lessThan(each other) ? -1 : 1;
        return order;
    }
    bool equals(This other) { return __compare(other) == 0; }
    bool lessThan(This other) { return __compare(other) < 0; }
    bool lessThanOrEquals(This other) { return __compare(other) <= 0; }
}

[__builtin(gather)] Tuple<T> makeTuple<each T>(expand each T members);
[__builtin(gather)] Tuple<T, U> concat<each T, each U>(Tuple<T> first, Tuple<U> second);

struct Optional<T> {
    T value;
    bool hasValue;
}

extension<T : IDifferentiable> Optional<T> : IDifferentiable {
    typealias Differential = Optional<T.Differential>;
}

extension<T> Optional<T> {
    __implicit_conversion(100) __init<let present : bool>(Conditional<T, present> value) { this = value.get(); }
}

struct Conditional<T, let hasValue : bool> {
    T storage[hasValue];

    __implicit_conversion(100) __init(T value) { set(value); }
    __implicit_conversion(100) __init(__None value) {}
    Optional<T> get() {
        if (hasValue)
            return storage[0];
        return none;
    }
    [mutating] void set(T value) {
        if (hasValue)
            storage[0] = value;
    }
}

extension<T : IDifferentiable, let hasValue : bool> Conditional<T, hasValue> : IDifferentiable {
    typealias Differential = Conditional<T.Differential, hasValue>;
}

// ---- Talking to the compiler and the host ----

[__builtin(print)] void printf<each T>(String format, no_diff expand each T arguments);
[__builtin(static_assert)] void static_assert(bool condition, String message = "a static assertion failed");
[__builtin(unsupported)] void __unsupported(String feature); // an error if a kernel reaches it on its target
[__builtin(hash_string)] int getStringHash(String text);
[__builtin(require_prelude)] void __requirePrelude(String text);
[__builtin(nothing)] void __requireCapability<each T>(expand each T names);
[__builtin(nothing)] void __requireTargetExtension(String name);
[__builtin(nothing)] void __requireGLSLExtension(String name);
[__builtin(nothing)] void __requireComputeDerivative();
void unmodified<T>(inout T value) {}
void unused<T>(T value) {}

// What generic code can ask about a type. Each answer is a constant of the instance.
[__builtin(same_type)] bool __type_equals<T, U>();
[__builtin(same_type)] bool __type_equals<T, U>(no_diff T first, no_diff U second);
[__builtin(lane_kind, "f")] bool __isFloat<T>();
[__builtin(lane_kind, "f16")] bool __isHalf<T>();
[__builtin(lane_kind, "i")] bool __isSignedInt<T>();
[__builtin(lane_kind, "u")] bool __isUnsignedInt<T>();
[__builtin(lane_kind, "bool")] bool __isBool<T>();
[__builtin(lane_kind, "i", "u")] bool __isInt<T>();
[__builtin(is_vector)] bool __isVector<T>();
