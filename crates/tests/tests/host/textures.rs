//! What can be known of NVIDIA's texture units without a GPU.

use crate::cuda_guest::{logged, on_mock, variable};
use crate::ptx::{assemble, compiling_child, ptx};
use sorrel_protocol::job::{Goal, Input, Job, Listing, SourceFile, Specialisation};
use sorrel_protocol::target::Target;
use sorrel_tests::{Buffer, Child, Session, cl, create};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;

#[test]
fn only_a_read_only_image_is_read_through_a_texture() {
    let kernel = |access: &str, read: &str| {
        let source = format!(
            "//! options -cl-std=CL3.0
            constant sampler_t linear = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP;
            kernel void k({access} image2d_t in, global float4 *p) {{ *p = read_imagef(in, {read}); }}"
        );
        let ptx = ptx(&source, 90).unwrap();
        assemble(&ptx, 90, read);
        // The descriptor comes with the arguments.
        assert!(!ptx.contains("ld.global.nc"), "{ptx}");
        ["tex.1d", "tex.2d"].map(|instruction| ptx.matches(instruction).count())
    };
    compiling_child().run(|| {
        assert_eq!(kernel("read_only", "as_int4(*p).xy"), [1, 0]);
        assert_eq!(kernel("read_only", "linear, p->xy"), [4, 1]);
        assert_eq!(kernel("read_write", "as_int4(*p).xy"), [0, 0]);
    });
}

#[test]
fn specialised_code_keeps_the_texture_only_where_that_is_faster() {
    let source = "kernel void k(image2d_t in, global float4 *p) { *p = read_imagef(in, (int2)0); }";
    compiling_child().run(|| {
        for (order, kind, is_kept) in [
            (cl::CL_RGBA, cl::CL_UNORM_INT8, true),
            (cl::CL_R, cl::CL_HALF_FLOAT, true),
            (cl::CL_R, cl::CL_UNORM_INT8, false),
            (cl::CL_RGBA, cl::CL_FLOAT, false),
        ] {
            let text = SourceFile { name: "k.cl".into(), bytes: source.into() };
            let inputs = vec![Input::Source { text, headers: Vec::new() }];
            let image_formats = vec![(0, order << 16 | kind)];
            let facts = Specialisation { kernel: "k".into(), image_formats, ..Default::default() };
            let target = Target::cuda(90, String::new());
            let job = Job::new(inputs, Default::default(), target, Goal::Specialised(facts));
            let output = sorrel_toolchain::build(&Job { listing: Some(Listing::Assembly), ..job });
            let ptx = output.listing.expect(&output.log);
            assert_eq!(ptx.contains("tex.1d"), is_kept, "{ptx}");
        }
    });
}

#[test]
fn an_image_gets_the_textures_that_suit_it_and_gives_them_back() {
    let source = "kernel void k(image2d_t in, global float4 *p) { *p = read_imagef(in, (int2)0); }";
    // The mock's alignments and limits are all 1024.
    let images = [
        (cl::CL_RGBA, cl::CL_UNORM_INT8, 256, 2),
        (cl::CL_RGBA, cl::CL_SIGNED_INT8, 256, 2),
        (cl::CL_R, cl::CL_FLOAT, 7, 3),
        (cl::CL_R, cl::CL_FLOAT, 1024, 2),
        (cl::CL_LUMINANCE, cl::CL_FLOAT, 256, 2),
    ];
    let output = on_mock("textures").env("SORREL_SPECIALISE", "off").run(|| {
        let session = Session::new();
        let (kernel, out) = (session.build(source, "").kernel("k"), session.zeros::<f32>(4));
        for (image_channel_order, image_channel_data_type, width, height) in images {
            let mut format = cl::cl_image_format { image_channel_order, image_channel_data_type };
            // SAFETY: the context is valid, and there are no contents.
            let raw = create(|e| unsafe {
                #[allow(deprecated)]
                cl::clCreateImage2D(
                    session.context,
                    0,
                    &mut format,
                    width,
                    height,
                    0,
                    null_mut(),
                    e,
                )
            });
            let image = Buffer::<u8>::adopt(raw, 0);
            (0..2).for_each(|_| session.run(&kernel, 1, &[&image, &out]));
            session.finish();
        }
        assert_eq!(variable(c"textures").load(SeqCst), 0);
    });
    if Child::is_parent() {
        let made = ["run of 2048", "rows of 256", "rows of 256", "run of 2048", "run of 84"];
        assert_eq!(logged(&output, "texture: "), made);
        // The last two images have no texture, and share the code that needs none.
        assert_eq!(logged(&output, "module: ").len(), 2);
    }
}
