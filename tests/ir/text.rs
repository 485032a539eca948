//! The text form, and through it what the builder and the passes leave of a program.

use vkiln::shader::{
    Options, Stage,
    ir::{Builder, BuiltIn, Decoration, Hint, Storage, Type, Value, Variable},
};

use crate::tools::builder;

/// The lowered code of a stage that outputs what `code` makes of a float input.
fn text(code: impl FnOnce(&mut Builder, Value) -> Value) -> String {
    let mut b = builder(Stage::Vertex, &Options::default());
    let input = b.variable(Variable::new(Storage::Input, Type::F32).with(Decoration::Location(0)));
    let (output, x) = (b.built_in(Storage::Output, BuiltIn::PointSize, Type::F32), b.load(input));
    let result = code(&mut b, x);
    b.store(output, result);
    let text = b.finish().unwrap().lower().unwrap().to_string();
    let head = "stage Vertex\nv1: *input f32 = variable Location(0)\nv2: *output f32 = variable BuiltIn(PointSize)\n";
    text.strip_prefix(head).and_then(|text| text.strip_prefix("v3: f32 = load v1")).expect(&text).to_owned()
}

#[test]
fn casts_identities_repeats_and_dead_code_leave_nothing() {
    let text = text(|b, x| {
        let (word, zero) = (b.bitcast(Type::U32, x), b.u32(0));
        let same = b.iadd(zero, word);
        let same = b.bitcast(Type::F32, same);
        let (first, second, _dead) = (b.sqrt(x), b.sqrt(same), b.sin(x));
        b.exact(|b| b.fadd(first, second))
    });
    assert_eq!(text, "\nv4: f32 = sqrt v3\nv5: f32 = fadd.exact v4, v4\nstore v2, v5\nreturn\n");
}

#[test]
fn writes_under_opposite_predicates_are_one_select() {
    let text = text(|b, x| {
        let (register, half) = (b.register(Type::U32), b.f32(0.5));
        let less = b.flt(x, half);
        for (predicate, value) in [(less, x), (b.lnot(less), half)] {
            b.if_then(predicate, |b| b.write(register, value));
        }
        b.read_as(register, Type::F32)
    });
    assert_eq!(text, "\nv4: bool = flt v3, 0.5\nv5: f32 = select v4, v3, 0.5\nstore v2, v5\nreturn\n");
}

#[test]
fn a_loop_keeps_only_live_phis_in_the_type_that_is_read() {
    let text = text(|b, x| {
        let (sum, unread, one) = (b.register(Type::U32), b.register(Type::U32), b.u32(1));
        b.begin_loop(&[sum, unread], Hint::Keep);
        let (old, count) = (b.read_as(sum, Type::F32), b.read(unread));
        let (new, count, done) = (b.fadd(old, x), b.iadd(count, one), b.fgt(old, x));
        b.if_then(done, Builder::break_loop);
        b.write(sum, new);
        b.write(unread, count);
        b.end_loop();
        b.read_as(sum, Type::F32)
    });
    let expected = "
loop [keep]
  v4: f32 = phi 0, v5
  v5: f32 = fadd v4, v3
  v6: bool = fgt v4, v3
  if v6
    break
  else
    yield
  end
  continue
end
v7: f32 = phi v4
store v2, v7
return
";
    assert_eq!(text, expected);
}
