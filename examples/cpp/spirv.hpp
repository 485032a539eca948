// The back end of the emulator's own translator. It knows nothing of vkiln.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <vector>

// A module whose one output is `color`, or, for the vertex stage, its one input.
inline std::vector<uint32_t> spirv_module(bool is_vertex, std::array<float, 4> color = {}) {
    enum Op : uint32_t {
        MemoryModel = 14, EntryPoint, ExecutionMode, Capability, TypeVoid = 19, TypeFloat = 22, TypeVector,
        TypePointer = 32, TypeFunction, Constant = 43, ConstantComposite, Function = 54, FunctionEnd = 56,
        Variable = 59, Load = 61, Store, Decorate = 71, Label = 248, Return = 253,
    };
    enum Id : uint32_t { Main = 1, Void, Signature, Float, Vec4, InPointer, OutPointer, In, Out, R, G, B, A, Body, Value, Bound };
    enum : uint32_t { Input = 1, Output = 3, BuiltIn = 11, Invariant = 18, Location = 30, NameMain = 0x6e69616d };

    std::vector<uint32_t> words{0x07230203, 0x10000, 0, Bound, 0};
    const auto emit = [&](Op op, std::initializer_list<uint32_t> operands) {
        words.push_back(uint32_t(operands.size() + 1) << 16 | op);
        words.insert(words.end(), operands);
    };
    emit(Capability, {1});
    emit(MemoryModel, {0, 1});
    if (is_vertex) {
        emit(EntryPoint, {0, Main, NameMain, 0, In, Out});
        emit(Decorate, {In, Location, 0});
        emit(Decorate, {Out, BuiltIn, 0});
        emit(Decorate, {Out, Invariant});
    } else {
        emit(EntryPoint, {4, Main, NameMain, 0, Out});
        emit(ExecutionMode, {Main, 7});
        emit(Decorate, {Out, Location, 0});
    }
    emit(TypeVoid, {Void});
    emit(TypeFunction, {Signature, Void});
    emit(TypeFloat, {Float, 32});
    emit(TypeVector, {Vec4, Float, 4});
    emit(TypePointer, {OutPointer, Output, Vec4});
    emit(Variable, {OutPointer, Out, Output});
    if (is_vertex) {
        emit(TypePointer, {InPointer, Input, Vec4});
        emit(Variable, {InPointer, In, Input});
    } else {
        for (uint32_t i = 0; i < 4; ++i) emit(Constant, {Float, R + i, std::bit_cast<uint32_t>(color[i])});
        emit(ConstantComposite, {Vec4, Value, R, G, B, A});
    }
    emit(Function, {Void, Main, 0, Signature});
    emit(Label, {Body});
    if (is_vertex) emit(Load, {Vec4, Value, In});
    emit(Store, {Out, Value});
    emit(Return, {});
    emit(FunctionEnd, {});
    return words;
}
