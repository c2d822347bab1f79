// Differentiable types, and values paired with their derivatives.

// A struct that declares no Differential gets one. By default the three functions go field by field.
interface IDifferentiable {
    associatedtype Differential : IDifferentiable;
    [__builtin(dzero)] static Differential dzero();
    [__builtin(dadd)] static Differential dadd(Differential a, Differential b);
    [__builtin(dmul)] static Differential dmul<U : __BuiltinRealType>(U factor, Differential d);
}

interface IDifferentiablePtrType {
    associatedtype Differential : IDifferentiablePtrType;
}

struct DifferentialPair<T : IDifferentiable> : IDifferentiable {
    typealias Differential = DifferentialPair<T.Differential>;
    typealias DifferentialElementType = T.Differential;
    T p;
    T.Differential d;

    property T v { get { return p; } }
    T getPrimal() { return p; }
    T.Differential getDifferential() { return d; }
}

struct DifferentialPtrPair<T : IDifferentiablePtrType> : IDifferentiablePtrType {
    typealias Differential = DifferentialPtrPair<T.Differential>;
    T p;
    T.Differential d;

    property T v { get { return p; } }
}

[__builtin(pair)] DifferentialPair<T> diffPair<T : IDifferentiable>(T primal, T.Differential differential);
[__builtin(pair)] DifferentialPair<T> diffPair<T : IDifferentiable>(T primal);
[__builtin(detach)] T detach<T>(no_diff T value);

void updatePrimal<T : IDifferentiable>(inout DifferentialPair<T> pair, T primal) { pair.p = primal; }
void updateDiff<T : IDifferentiable>(inout DifferentialPair<T> pair, T.Differential differential) { pair.d = differential; }
void updatePair<T : IDifferentiable>(inout DifferentialPair<T> pair, T primal, T.Differential differential) {
    pair = diffPair(primal, differential);
}

enum SideEffectBehavior { Warn, Allow }

// `pointer + count`, for a pointer type that an extension has made differentiable.
[__builtin(move_pointer)] [ForwardDerivative(__movedPointers)]
P __movedPointer<P : IDifferentiablePtrType>(P pointer, int64_t count);

DifferentialPtrPair<P> __movedPointers<P : IDifferentiablePtrType>(DifferentialPtrPair<P> pair, int64_t count) {
    return { __movedPointer(pair.p, count), __movedPointer(pair.d, count) };
}
