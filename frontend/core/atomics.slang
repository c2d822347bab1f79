// Atomic operations: on Atomic<T>, and on any scalar or vector in a buffer, in shared memory or in a texture.

enum MemoryOrder { Relaxed, Acquire, Release, AcquireRelease, SeqCst }

void __fenceBefore(MemoryOrder order) {
    if (order != MemoryOrder.Relaxed && order != MemoryOrder.Acquire)
        AllMemoryBarrier();
}

T __fenceAfter<T>(MemoryOrder order, T result) {
    if (order != MemoryOrder.Relaxed && order != MemoryOrder.Release)
        AllMemoryBarrier();
    return result;
}

__op(atomic_load) T __atomic_load<T>(__ref T target);
__op(atomic_compare_exchange) T __atomic_compare_exchange<T>(__ref T target, T expected, T value);
__op(atomic_exchange) T __atomic_exchange<T>(__ref T target, T value);
__op(atomic_add) T __atomic_add<T>(__ref T target, T value);
__op(atomic_min) T __atomic_min<T>(__ref T target, T value);
__op(atomic_max) T __atomic_max<T>(__ref T target, T value);
__op(atomic_and) T __atomic_and<T>(__ref T target, T value);
__op(atomic_or) T __atomic_or<T>(__ref T target, T value);
__op(atomic_xor) T __atomic_xor<T>(__ref T target, T value);

// The same with a memory order.
T __atomic_load<T>(__ref T target, MemoryOrder order) { return __fenceAfter(order, __atomic_load(target)); }
void __atomic_store<T>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_exchange(target, value, order);
}
T __atomic_compare_exchange<T>(__ref T target, T expected, T value, MemoryOrder success, MemoryOrder failure) {
    __fenceBefore(success);
    return __fenceAfter(failure, __fenceAfter(success, __atomic_compare_exchange(target, expected, value)));
}
T __atomic_exchange<T>(__ref T target, T value, MemoryOrder order) {
    __fenceBefore(order);
    return __fenceAfter(order, __atomic_exchange(target, value));
}
T __atomic_add<T>(__ref T target, T value, MemoryOrder order) {
    __fenceBefore(order);
    return __fenceAfter(order, __atomic_add(target, value));
}
T __atomic_min<T>(__ref T target, T value, MemoryOrder order) {
    __fenceBefore(order);
    return __fenceAfter(order, __atomic_min(target, value));
}
T __atomic_max<T>(__ref T target, T value, MemoryOrder order) {
    __fenceBefore(order);
    return __fenceAfter(order, __atomic_max(target, value));
}
T __atomic_and<T>(__ref T target, T value, MemoryOrder order) {
    __fenceBefore(order);
    return __fenceAfter(order, __atomic_and(target, value));
}
T __atomic_or<T>(__ref T target, T value, MemoryOrder order) {
    __fenceBefore(order);
    return __fenceAfter(order, __atomic_or(target, value));
}
T __atomic_xor<T>(__ref T target, T value, MemoryOrder order) {
    __fenceBefore(order);
    return __fenceAfter(order, __atomic_xor(target, value));
}
T __atomic_sub<T : __BuiltinArithmeticType>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    return __atomic_add(target, T(0) - value, order);
}
T __atomic_increment<T : __BuiltinIntegerType>(__ref T target, MemoryOrder order = MemoryOrder.Relaxed) {
    return __atomic_add(target, T(1), order);
}
T __atomic_decrement<T : __BuiltinIntegerType>(__ref T target, MemoryOrder order = MemoryOrder.Relaxed) {
    return __atomic_sub(target, T(1), order);
}

// ---- Atomic<T> ----

// On a vector, each lane is atomic by itself, which is all that the GPUs' own instructions promise.
interface IAtomicable {}
interface IArithmeticAtomicable : IAtomicable, IArithmetic {}
interface IBitAtomicable : IArithmeticAtomicable, IInteger {}

[__transparent] struct Atomic<T : IAtomicable> {
    T __value;

    [__ref] T load() { return __atomic_load(__value); }
    [__ref] T load(MemoryOrder order) { return __fenceAfter(order, load()); }
    [__ref] void store(T value) { __atomic_exchange(__value, value); }
    [__ref] void store(T value, MemoryOrder order) { exchange(value, order); }
    [__ref] T exchange(T value) { return __atomic_exchange(__value, value); }
    [__ref] T exchange(T value, MemoryOrder order) {
        __fenceBefore(order);
        return __fenceAfter(order, exchange(value));
    }
    [__ref] T add(T value) { return __atomic_add(__value, value); }
    [__ref] T add(T value, MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, add(value)); }
}

extension<T : IArithmeticAtomicable> Atomic<T> {
    [__ref] T sub(T value) { return add(T(0) - value); }
    [__ref] T sub(T value, MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, sub(value)); }
    [__ref] T increment() { return add(T(1)); }
    [__ref] T increment(MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, increment()); }
    [__ref] T decrement() { return sub(T(1)); }
    [__ref] T decrement(MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, decrement()); }
    [__ref] T min(T value) { return __atomic_min(__value, value); }
    [__ref] T min(T value, MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, min(value)); }
    [__ref] T max(T value) { return __atomic_max(__value, value); }
    [__ref] T max(T value, MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, max(value)); }
    [__ref] T compareExchange(T expected, T value) { return __atomic_compare_exchange(__value, expected, value); }
    [__ref] T compareExchange(T expected, T value, MemoryOrder success, MemoryOrder failure = MemoryOrder.Relaxed) {
        __fenceBefore(success);
        return __fenceAfter(failure, __fenceAfter(success, compareExchange(expected, value)));
    }

    [__ref] void reduceAdd(T value, MemoryOrder order = MemoryOrder.Relaxed) { this.add(value, order); }
    [__ref] void reduceSub(T value, MemoryOrder order = MemoryOrder.Relaxed) { this.sub(value, order); }
    [__ref] void reduceMin(T value, MemoryOrder order = MemoryOrder.Relaxed) { this.min(value, order); }
    [__ref] void reduceMax(T value, MemoryOrder order = MemoryOrder.Relaxed) { this.max(value, order); }
    [__ref] void reduceInc(MemoryOrder order = MemoryOrder.Relaxed) { increment(order); }
    [__ref] void reduceDec(MemoryOrder order = MemoryOrder.Relaxed) { decrement(order); }
}

extension<T : IBitAtomicable> Atomic<T> {
    [__ref] T and(T value) { return __atomic_and(__value, value); }
    [__ref] T and(T value, MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, and(value)); }
    [__ref] void reduceAnd(T value, MemoryOrder order = MemoryOrder.Relaxed) { this.and(value, order); }
    [__ref] T or(T value) { return __atomic_or(__value, value); }
    [__ref] T or(T value, MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, or(value)); }
    [__ref] void reduceOr(T value, MemoryOrder order = MemoryOrder.Relaxed) { this.or(value, order); }
    [__ref] T xor(T value) { return __atomic_xor(__value, value); }
    [__ref] T xor(T value, MemoryOrder order) { __fenceBefore(order); return __fenceAfter(order, xor(value)); }
    [__ref] void reduceXor(T value, MemoryOrder order = MemoryOrder.Relaxed) { this.xor(value, order); }
}

T operator+=<T : IArithmeticAtomicable, U = T>(__ref Atomic<T> target, U value) where T(U) implicit {
    return target.add(T(value)) + T(value);
}
T operator-=<T : IArithmeticAtomicable, U = T>(__ref Atomic<T> target, U value) where T(U) implicit {
    return target.sub(T(value)) - T(value);
}
T operator&=<T : IBitAtomicable, U = T>(__ref Atomic<T> target, U value) where T(U) implicit {
    return target.and(T(value)) & T(value);
}
T operator|=<T : IBitAtomicable, U = T>(__ref Atomic<T> target, U value) where T(U) implicit {
    return target.or(T(value)) | T(value);
}
T operator^=<T : IBitAtomicable, U = T>(__ref Atomic<T> target, U value) where T(U) implicit {
    return target.xor(T(value)) ^ T(value);
}
__prefix T operator++<T : IArithmeticAtomicable>(__ref Atomic<T> target) { return target.increment() + T(1); }
__postfix T operator++<T : IArithmeticAtomicable>(__ref Atomic<T> target) { return target.increment(); }
__prefix T operator--<T : IArithmeticAtomicable>(__ref Atomic<T> target) { return target.decrement() - T(1); }
__postfix T operator--<T : IArithmeticAtomicable>(__ref Atomic<T> target) { return target.decrement(); }

// ---- On plain scalars ----

// The target alone decides the operation's type; the other arguments are converted to it or from it.
void InterlockedExchange<T : IAtomicable, U = T>(__ref T target, U value) where T(U) implicit {
    __atomic_exchange(target, T(value));
}
void InterlockedExchange<T : IAtomicable, U = T, V>(
    __ref T target, U value, out V original) where T(U) implicit {
    original = __slang_noop_cast<V>(__atomic_exchange(target, T(value)));
}
void InterlockedAdd<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit {
    __atomic_add(target, T(value));
}
void InterlockedAdd<T : IArithmeticAtomicable, U = T, V>(
    __ref T target, U value, out V original) where T(U) implicit {
    original = __slang_noop_cast<V>(__atomic_add(target, T(value)));
}
void InterlockedMin<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit {
    __atomic_min(target, T(value));
}
void InterlockedMin<T : IArithmeticAtomicable, U = T, V>(
    __ref T target, U value, out V original) where T(U) implicit {
    original = __slang_noop_cast<V>(__atomic_min(target, T(value)));
}
void InterlockedMax<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit {
    __atomic_max(target, T(value));
}
void InterlockedMax<T : IArithmeticAtomicable, U = T, V>(
    __ref T target, U value, out V original) where T(U) implicit {
    original = __slang_noop_cast<V>(__atomic_max(target, T(value)));
}
void InterlockedAnd<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit {
    __atomic_and(target, T(value));
}
void InterlockedAnd<T : IArithmeticAtomicable, U = T, V>(
    __ref T target, U value, out V original) where T(U) implicit {
    original = __slang_noop_cast<V>(__atomic_and(target, T(value)));
}
void InterlockedOr<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit {
    __atomic_or(target, T(value));
}
void InterlockedOr<T : IArithmeticAtomicable, U = T, V>(
    __ref T target, U value, out V original) where T(U) implicit {
    original = __slang_noop_cast<V>(__atomic_or(target, T(value)));
}
void InterlockedXor<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit {
    __atomic_xor(target, T(value));
}
void InterlockedXor<T : IArithmeticAtomicable, U = T, V>(
    __ref T target, U value, out V original) where T(U) implicit {
    original = __slang_noop_cast<V>(__atomic_xor(target, T(value)));
}

void InterlockedCompareExchange<T : IAtomicable, E = T, U = T, V>(
    __ref T target, E expected, U value, out V original) where T(E) implicit where T(U) implicit {
    original = __slang_noop_cast<V>(__atomic_compare_exchange(target, T(expected), T(value)));
}
void InterlockedCompareStore<T : IAtomicable, E = T, U = T>(
    __ref T target, E expected, U value) where T(E) implicit where T(U) implicit {
    __atomic_compare_exchange(target, T(expected), T(value));
}
void InterlockedCompareExchangeFloatBitwise(__ref float target, float expected, float value, out float original) {
    original = __atomic_compare_exchange(target, expected, value);
}
void InterlockedCompareExchangeFloatBitwise(__ref float target, float expected, float value) {
    __atomic_compare_exchange(target, expected, value);
}
void InterlockedCompareStoreFloatBitwise(__ref float target, float expected, float value) {
    __atomic_compare_exchange(target, expected, value);
}

void InterlockedAddF16x2(half2* target, half2 value, out half2 original) { original = __atomic_add(*target, value); }
void InterlockedAddF16Emulated(half* target, half value, out half original) { original = __atomic_add(*target, value); }

void __atomic_reduce_add<T : __BuiltinArithmeticType>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_add(target, value, order);
}
void __atomic_reduce_min<T : __BuiltinArithmeticType>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_min(target, value, order);
}
void __atomic_reduce_max<T : __BuiltinArithmeticType>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_max(target, value, order);
}
void __atomic_reduce_and<T : __BuiltinIntegerType>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_and(target, value, order);
}
void __atomic_reduce_or<T : __BuiltinIntegerType>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_or(target, value, order);
}
void __atomic_reduce_xor<T : __BuiltinIntegerType>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_xor(target, value, order);
}
void __atomic_reduce_sub<T : __BuiltinArithmeticType>(__ref T target, T value, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_sub(target, value, order);
}
void __atomic_reduce_inc<T : __BuiltinIntegerType>(__ref T target, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_increment(target, order);
}
void __atomic_reduce_dec<T : __BuiltinIntegerType>(__ref T target, MemoryOrder order = MemoryOrder.Relaxed) {
    __atomic_decrement(target, order);
}

// ---- Through pointers ----

// An atomic access is coherent in every scope.
T loadCoherent<let alignment : int, let scope : MemoryScope, T>(T* pointer) { return __atomic_load(*pointer); }
void storeCoherent<let alignment : int, let scope : MemoryScope, T>(T* pointer, T value) { __atomic_store(*pointer, value); }
