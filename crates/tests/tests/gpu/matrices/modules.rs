//! The modules that the tests of cooperative matrices build, with a GPU and without one.

pub const EXAMPLE: &str = include_str!("../../../../../examples/c/matrix.spvasm");

/// The words from one row or column of a matrix in memory to the next, which leaves a gap.
pub const STRIDE: usize = 20;

/// A module whose kernel `test` takes four pointers to words, `%a` to `%d`. `%N` is the constant N.
pub fn module(modes: &str, declarations: &str, body: &str) -> String {
    let numbers = [0, 1, 2, 3, 8, 16, STRIDE, 32, 264, 640];
    let numbers = numbers.map(|it| format!("%{it} = OpConstant %i32 {it}\n")).concat();
    let parameters = ["a", "b", "c", "d"].map(|it| format!("%{it} = OpFunctionParameter %words\n"));
    format!(
        "OpCapability Addresses
         OpCapability Kernel
         OpCapability Int8
         OpCapability Float16
         OpCapability SubgroupDispatch
         OpCapability CooperativeMatrixKHR
         OpExtension \"SPV_KHR_cooperative_matrix\"
         OpMemoryModel Physical64 OpenCL
         OpEntryPoint Kernel %test \"test\"
         {modes}
         %void = OpTypeVoid
         %i8 = OpTypeInt 8 0
         %i32 = OpTypeInt 32 0
         %f16 = OpTypeFloat 16
         %f32 = OpTypeFloat 32
         %words = OpTypePointer CrossWorkgroup %i32
         %signature = OpTypeFunction %void %words %words %words %words
         {numbers}
         {declarations}
         %test = OpFunction %void None %signature
         {}
         %start = OpLabel
         {body}
         OpReturn
         OpFunctionEnd",
        parameters.concat()
    )
}

/// `d = a * b + c`.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub factor: &'static str,
    pub sum: &'static str,
    pub depth: usize,
    pub columns: usize,
    /// The instruction's last operand.
    pub flags: u32,
    /// For each of the four matrices, 0 if it lies by rows and 1 if by columns.
    pub layouts: [usize; 4],
}

pub const SIGNED_A: u32 = 1;
pub const SIGNED_B: u32 = 2;
pub const SIGNED_SUMS: u32 = 4 | 8;
pub const SATURATING: u32 = 16;

/// Every product that is offered. The layouts take turns.
pub fn products() -> Vec<Product> {
    let signs = [0, SIGNED_A, SIGNED_B, SIGNED_A | SIGNED_B].into_iter();
    let flags = signs.flat_map(|signs| [signs, signs | SIGNED_SUMS | SATURATING]);
    let integers = flags.map(|flags| ("i8", "i32", 32, flags));
    let floats = [("f16", "f32", 16, 0), ("f16", "f16", 16, 0)].repeat(2);
    let kinds = floats.into_iter().chain(integers).flat_map(|kind| [(kind, 8), (kind, 16)]);
    let product = |(((factor, sum, depth, flags), columns), turn): (_, usize)| {
        let layouts = [0, 1, 2, 3].map(|matrix| (turn * 11 / 2) >> matrix & 1);
        Product { factor, sum, depth, columns, flags, layouts }
    };
    kinds.zip(0..).map(product).collect()
}

impl Product {
    pub fn module(&self, modes: &str) -> String {
        let Self { factor, sum, depth, columns, flags, layouts: [a, b, c, d] } = self;
        let types = format!(
            "%A = OpTypeCooperativeMatrixKHR %{factor} %3 %16 %{depth} %0
             %B = OpTypeCooperativeMatrixKHR %{factor} %3 %{depth} %{columns} %1
             %C = OpTypeCooperativeMatrixKHR %{sum} %3 %16 %{columns} %2"
        );
        let body = format!(
            "%left = OpCooperativeMatrixLoadKHR %A %a %{a} %{STRIDE}
             %right = OpCooperativeMatrixLoadKHR %B %b %{b} %{STRIDE}
             %sum = OpCooperativeMatrixLoadKHR %C %c %{c} %{STRIDE}
             %result = OpCooperativeMatrixMulAddKHR %C %left %right %sum {flags}
             OpCooperativeMatrixStoreKHR %d %result %{d} %{STRIDE}"
        );
        module(modes, &types, &body)
    }
}

/// Makes `d = float(3 * (transposed(a) + 2) - length)` of integers. The transposition passes through
/// local memory, and one element through a variable. `b` gets the first row of `a` in each row.
pub fn element_wise() -> String {
    let declarations = "%I = OpTypeCooperativeMatrixKHR %i32 %3 %16 %16 %2
        %F = OpTypeCooperativeMatrixKHR %f32 %3 %16 %16 %2
        %B = OpTypeCooperativeMatrixKHR %i32 %3 %16 %16 %1
        %twos = OpConstantComposite %I %2
        %array = OpTypeArray %i32 %640
        %local_array = OpTypePointer Workgroup %array
        %local_words = OpTypePointer Workgroup %i32
        %private_matrix = OpTypePointer Function %I
        %private_word = OpTypePointer Function %i32
        %tile = OpVariable %local_array Workgroup";
    let body = format!(
        "%variable = OpVariable %private_matrix Function
         %first = OpCooperativeMatrixLoadKHR %B %a %0 %{STRIDE}
         %shared = OpAccessChain %local_words %tile %0
         OpCooperativeMatrixStoreKHR %shared %first %1 %16
         OpControlBarrier %2 %2 %264
         %turned = OpCooperativeMatrixLoadKHR %I %shared %0 %16
         OpStore %variable %turned
         %place = OpAccessChain %private_word %variable %3
         %element = OpLoad %i32 %place
         %damaged = OpCompositeInsert %I %0 %turned 3
         %mended = OpCompositeInsert %I %element %damaged 3
         %more = OpIAdd %I %mended %twos
         %scaled = OpMatrixTimesScalar %I %more %3
         %length = OpCooperativeMatrixLengthKHR %i32 %I
         %lengths = OpCompositeConstruct %I %length
         %less = OpISub %I %scaled %lengths
         %result = OpConvertSToF %F %less
         OpCooperativeMatrixStoreKHR %d %result %0 %{STRIDE}
         %repeated = OpCooperativeMatrixLoadKHR %I %a %0 %0
         OpCooperativeMatrixStoreKHR %b %repeated %0 %{STRIDE}"
    );
    module("", declarations, &body)
}
