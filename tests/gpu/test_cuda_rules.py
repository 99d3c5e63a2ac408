"""What CUDA does with ordinary code. Each row runs on the simulation, and on a GPU if there is one.

Rows see `host` and `gpu`, both [0., 1., 2., 3.], and `host_index` and `gpu_index`, both [0, 2].
"""

import copy
import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import student_kit
from student_kit.gpu import real_gpu, simulated_gpu, use_gpu, watching
from student_kit.gpu.other_machines import without_cuda

TWO_DEVICES = "same device|[Ee]xpected.*device|device.*expected|two different devices"
HAS_GPU = torch.cuda.is_available()

HOLDS = [
    # Moving
    "host.to('cuda').is_cuda and not host.is_cuda",
    "host.cuda().device == torch.device('cuda:0') != torch.device('cuda')",
    "(gpu.get_device(), host.get_device(), gpu.is_cpu) == (0, -1, False)",
    "host.cuda(non_blocking=True).cpu().tolist() == host.tolist()",
    "gpu.cuda() is gpu and gpu.to('cuda') is gpu and host.cpu() is host",
    "back = gpu.cpu(); back += 1; not back.is_cuda and gpu[0].item() == 0",
    "moved = host.to('cuda', torch.float64); moved.is_cuda and moved.dtype == torch.float64",
    "host.to(gpu).is_cuda and host.type_as(gpu).is_cuda and gpu.long().is_cuda",
    "not gpu.type(torch.FloatTensor).is_cuda and gpu.type() == 'torch.cuda.FloatTensor'",
    "type(gpu) is torch.Tensor and 'cuda:0' in repr(gpu)",
    "gpu.copy_(host + 1); host.copy_(gpu); gpu.is_cuda and not host.is_cuda and host[0] == 1",
    "host.copy_(other=gpu + 1); not host.is_cuda and host[0] == 1",
    "host.to('meta').is_meta and gpu.to(device=torch.device('meta')).is_meta",
    "gpu.record_stream(torch.cuda.current_stream()) is None",
    # Making
    "torch.zeros(2, device='cuda').is_cuda and torch.arange(2, device=0).tolist() == [0, 1]",
    "torch.tensor([1.0, 2.0], device=gpu.device).sum().item() == 3",
    "a = np.ones(2); t = torch.as_tensor(a, device='cuda'); a[0] = 5; t.is_cuda and t[0] == 1",
    "torch.as_tensor(gpu) is gpu and torch.tensor(gpu).is_cuda",
    "t = torch.as_tensor(gpu, device='cpu'); t += 1; not t.is_cuda and gpu[0] == 0",
    "t = torch.tensor([gpu[1], gpu[2]]); not t.is_cuda and t.tolist() == [1, 2]",
    "torch.zeros_like(gpu).is_cuda and not torch.ones_like(gpu, device='cpu').is_cuda",
    "gpu.new_zeros(2).is_cuda and gpu.new_tensor([7.0]).is_cuda",
    "gpu[1:].view(3, 1).add_(1); gpu.tolist() == [0, 2, 3, 4]",
    "t = torch.cuda.FloatTensor([1, 2]); t.is_cuda and t.dtype == gpu.dtype and t.sum() == 3",
    "t = torch.cuda.LongTensor(2, 3); t.is_cuda and t.shape == (2, 3) and t.dtype == torch.long",
    "torch.cuda.FloatTensor(host.shape).shape == (4,) and torch.cuda.BoolTensor().shape == (0,)",
    "torch.cuda.DoubleTensor(np.ones(2)).is_cuda",
    "t = host.type(torch.cuda.LongTensor); t.type() == 'torch.cuda.LongTensor'",
    "[isinstance(t, torch.cuda.FloatTensor) for t in (gpu, host, gpu_index)] == [1, 0, 0]",
    # Asking about the GPU
    "p = torch.cuda.get_device_properties(0); p.total_memory >= torch.cuda.mem_get_info()[0] > 0",
    "p = torch.cuda.get_device_properties('cuda'); p.name == torch.cuda.get_device_name(0)",
    "torch.cuda.get_device_properties(0).major == torch.cuda.get_device_capability()[0]",
    "torch.cuda.init(); torch.cuda.reset_peak_memory_stats(); torch.cuda.memory_allocated(0) >= 0",
    "len(torch.cuda.memory_summary()) > 0 and torch.cuda.is_bf16_supported() in (True, False)",
    "torch.cuda.set_per_process_memory_fraction(1.0); torch.cuda.ipc_collect(); gpu.is_cuda",
    "torch.cuda.reset_max_memory_allocated(); torch.accelerator.max_memory_allocated() >= 0",
    "torch.cuda.nvtx.range_push('a'); torch.cuda.nvtx.range_pop(); gpu.is_cuda",
    "torch.compile(lambda x: x + 1)(gpu).is_cuda",
    "torch.compile(dynamic=True)(lambda x: x + 1)(gpu).tolist() == [1, 2, 3, 4]",
    "torch.jit.script(nn.ReLU())(gpu).is_cuda and torch.jit.trace(nn.ReLU(), gpu)(gpu).is_cuda",
    "t = torch.vmap(lambda x: x + gpu)(gpu); t.is_cuda and t.shape == (4, 4)",
    "torch.vmap(torch.neg)(host).is_cpu and torch.vmap(torch.neg)(gpu).is_cuda",
    "torch.nested.nested_tensor([gpu, gpu[:2]]).to_padded_tensor(0).is_cuda",
    "torch.nested.nested_tensor([host, host[:2]]).to_padded_tensor(0).is_cpu",
    "torch.nested.nested_tensor([host], device='cuda').to_padded_tensor(0).is_cuda",
    "torch._foreach_copy_([gpu], [host + 1]); gpu.is_cuda and gpu.tolist() == [1, 2, 3, 4]",
    "torch.cuda.manual_seed(7); torch.cuda.initial_seed() == 7",
    "a, b = (torch.cuda.Event(enable_timing=True) for _ in 'ab'); a.record(); gpu.sum(); "
    "b.record(); b.synchronize(); a.elapsed_time(b) > 0",
    # Pinning
    "p = host.pin_memory(); p.is_pinned() and p[1:].is_pinned() and not host.is_pinned()",
    "p = torch.zeros(4, pin_memory=True); p.pin_memory() is p and not p[[0, 1]].is_pinned()",
    "gpu.to('cpu', non_blocking=True).is_pinned() and not gpu.cpu().is_pinned()",
    "t = gpu.to('cpu', non_blocking=True); torch.cuda.synchronize(); t.tolist() == host.tolist()",
    # Indexing
    "gpu[np.array([3, 1])].tolist() == gpu[[3, 1]].tolist() == [3, 1]",
    "gpu[host_index].is_cuda and gpu[gpu_index].tolist() == gpu[host_index].tolist() == [0, 2]",
    "gpu[host > 1].tolist() == [2, 3]",
    "t = host[gpu_index[1]]; not t.is_cuda and t.item() == 2",
    "gpu[:2] = host[2:]; gpu[3] = torch.tensor(7.0); gpu[2] = 5; gpu.tolist() == [2, 3, 5, 7]",
    "host[:2] = gpu[2:]; not host.is_cuda and host.tolist() == [2, 3, 2, 3]",
    "gpu[host_index] = torch.tensor(9.0); gpu.tolist() == [9, 1, 9, 3]",
    "gpu[gpu_index] = torch.ones(1, 1); host[host_index] = gpu[3:]; (gpu[2], host[2]) == (1, 3)",
    "t = host[gpu[1] > 0]; not t.is_cuda and t.shape == (1, 4)",
    # A tensor where a number is wanted
    "n = gpu_index[1]; torch.arange(n).is_cpu and torch.zeros(n, 3).is_cpu",
    "t = torch.full((2,), gpu[3]); t.is_cpu and t.tolist() == [3, 3]",
    "t = torch.full_like(host, gpu[3]); t.is_cpu and t.sum() == 12",
    "n = gpu_index[1]; host.view(2, n).is_cpu and host.reshape((2, n)).is_cpu",
    "host.topk(gpu_index[1]).values.tolist() == [3, 2] and host.sum(dim=gpu_index[0]).is_cpu",
    "host.add_(host, alpha=gpu[2]); host.is_cpu and host.tolist() == [0, 3, 6, 9]",
    "gpu.clamp(torch.tensor(1.0), 2.0).tolist() == [1, 1, 2, 2]",
    "gpu.gather(host_index[0], gpu_index).is_cuda and gpu.roll(host_index[1:]).is_cuda",
    "host.fill_(gpu[2]); host.is_cpu and host.sum() == 8",
    "host.index_fill(0, host_index, gpu[3]).tolist() == [3, 1, 3, 3]",
    # Calls that copy between the devices
    "t = nn.utils.rnn.pad_sequence([gpu, host[:2]]); t.is_cuda and t.shape == (4, 2)",
    "gpu.bernoulli_(torch.ones(4)).tolist() == [1] * 4",
    "host.view(2, 2).T.reshape_as(gpu).is_cpu",
    # Numbers
    "two = torch.tensor(2.0); (gpu * two).is_cuda and (two * gpu).is_cuda and not two.is_cuda",
    "(0.5**gpu).is_cuda and (1 - gpu).is_cuda",
    "gpu.cpu().numpy().sum() == gpu.numpy(force=True).sum() == 6",
    "gpu.sum().item() == float(gpu.sum()) == 6 and bool(gpu[1]) and f'{gpu[1]:.1f}' == '1.0'",
    # Random numbers
    "t = torch.multinomial(gpu, 3); t.is_cuda and sorted(t.tolist()) == [1, 2, 3]",
    "d = torch.distributions.Categorical(logits=gpu); d.log_prob(d.sample((5,))).is_cuda",
    "torch.distributions.Normal(gpu, 1.0).rsample().is_cuda",
    "own_draws('cuda') == own_draws('cuda') != own_draws('cpu')",
    "global_draws('cuda') == global_draws('cuda') != global_draws('cpu')",
    "isinstance(torch.Generator('cuda'), torch.Generator)",
    "torch.cuda.get_rng_state_all()[0].equal(torch.cuda.get_rng_state(device='cuda'))",
    "torch.cuda.default_generators[0].get_state().equal(torch.cuda.get_rng_state())",
    "s = torch.cuda.get_rng_state_all(); a = torch.rand_like(gpu); torch.cuda.set_rng_state_all(s);"
    " a.equal(torch.rand_like(gpu))",
    # Modules and autograd
    "m = nn.Linear(4, 1); w = m.weight; m.to('cuda'); m.weight is w and w.is_cuda",
    "nn.Linear(4, 1).to(0).weight.is_cuda and nn.Linear(4, 1).to(device=0).weight.is_cuda",
    "w = nn.Linear(4, 1).to(device='cuda', dtype=torch.half).weight; w.is_cuda and w.itemsize == 2",
    "m = nn.Linear(4, 1).cuda(); m(gpu).sum().backward(); m.weight.grad.is_cuda",
    "(host.requires_grad_().cuda() ** 2).sum().backward(); not host.grad.is_cuda",
    "gpu.requires_grad_(); torch.autograd.grad((gpu * gpu).sum(), gpu)[0].is_cuda",
    "gpu.requires_grad_().sum().backward(torch.tensor(2.0)); gpu.grad.tolist() == [2] * 4",
    "both = [gpu.requires_grad_(), host.requires_grad_()]; (gpu.sum() + host.sum()).backward(); "
    "nn.utils.clip_grad_norm_(both, 8**-0.5); torch.optim.SGD(both, 8, foreach=True).step(); "
    "[round(t[0].item(), 4) for t in both] == [-1, -1]",
    "np.allclose(trained('cuda').cpu(), trained('cpu'), atol=1e-4)",
    "np.allclose(gru_gradient('cuda'), gru_gradient('cpu'), atol=1e-2)",
    "values, lengths = through_packed_gru(gpu); values.is_cuda and not lengths.is_cuda",
    # Copying and saving
    "t = copy.deepcopy(gpu); t += 1; t.is_cuda and gpu[0].item() == 0",
    "m = nn.Linear(4, 1).cuda(); twin = copy.deepcopy(m); twin(gpu).item() == m(gpu).item()",
    "m, n = nn.Linear(4, 1), nn.Linear(4, 1).cuda(); m.load_state_dict(n.state_dict()); "
    "m.bias.item() == n.bias.item() and not m.bias.is_cuda",
    "t = pickle.loads(pickle.dumps(gpu)); t.is_cuda and t.tolist() == host.tolist()",
    "reloaded(gpu).is_cuda and reloaded(gpu).tolist() == host.tolist()",
    "not reloaded(gpu, map_location='cpu').is_cuda and reloaded(host, map_location='cuda').is_cuda",
]
REFUSED = [
    ("gpu.pin_memory()", "pinned"),
    ("host.cuda('cpu')", "must be cuda device"),
    ("host[gpu_index]", "indices should be"),
    ("host[gpu > 1]", "indices should be"),
    ("gpu[:2] = np.ones(2, 'f')", "can't assign"),
    ("gpu[gpu_index] = torch.ones(2)", TWO_DEVICES),
    ("gpu[np.array([0, 1])] = torch.ones(2)", TWO_DEVICES),
    ("gpu + host", TWO_DEVICES),
    ("host * gpu", TWO_DEVICES),
    ("gpu + torch.ones(1)", TWO_DEVICES),
    ("host + gpu.sum()", TWO_DEVICES),
    ("total = torch.tensor(0.0); total += gpu.sum()", TWO_DEVICES),
    ("torch.where(host > 1, gpu, gpu)", TWO_DEVICES),
    ("torch.cat([gpu, host])", TWO_DEVICES),
    ("torch.stack([gpu[0], host[0]])", TWO_DEVICES),
    ("gpu.gather(0, host_index)", TWO_DEVICES),
    ("gpu.scatter_(0, gpu_index[0], host[0])", TWO_DEVICES),
    ("gpu.sum().equal(host.sum())", TWO_DEVICES),
    ("host.clamp(max=gpu[1])", TWO_DEVICES),
    ("gpu.clamp(host[1], host[2])", TWO_DEVICES),
    ("host.add(gpu[1], alpha=2)", TWO_DEVICES),
    ("gpu.index_put_((gpu_index,), torch.ones(1))", TWO_DEVICES),
    ("nn.Linear(4, 1).cuda()(host)", TWO_DEVICES),
    ("nn.Linear(4, 1)(gpu)", TWO_DEVICES),
    ("nn.GRU(4, 2).cuda()(gpu[None], torch.zeros(1, 2))", TWO_DEVICES),
    ("torch._foreach_add_([gpu], [host])", TWO_DEVICES),  # as in an optimizer's step
    ("nn.utils.rnn.pack_padded_sequence(gpu.view(2, 2), gpu_index.flip(0) + 1)", "CPU int64"),
    ("gpu.grad = host", "device type"),
    ("gpu.numpy()", "numpy"),
    ("np.asarray(gpu)", "numpy"),
    ("np.array([gpu, gpu])", "numpy"),
    ("np.ones(4) * gpu", "numpy|unsupported operand|Concatenation"),
    ("np.zeros(4)[host_index.numpy()] = gpu[:2]", "numpy"),
    ("torch.multinomial(gpu, 1, generator=torch.Generator())", "generator"),
    ("torch.randperm(3, generator=torch.Generator('cuda'))", "for generator"),
    ("torch.set_rng_state(torch.get_rng_state().cuda())", "ByteTensor"),
    ("torch.cuda.set_rng_state(torch.cuda.get_rng_state().cuda())", "ByteTensor"),
]
COSTS = [  # uploads, downloads, syncs
    ("gpu.cpu(); gpu.cpu(); host.cpu(); gpu.cuda()", (0, 2, 2)),
    ("torch.stack([value.cuda() for value in host])", (4, 0, 4)),
    ("host[host_index].cuda()", (1, 0, 1)),
    ("host.pin_memory().cuda(non_blocking=True)", (1, 0, 0)),
    ("torch.as_tensor(np.ones(3), device='cuda'); gpu[:2] = host[:2]", (2, 0, 2)),
    ("[value.item() for value in gpu]", (0, 4, 4)),
    ("torch.cuda.FloatTensor(2, 3); torch.cuda.FloatTensor([1, 2])", (1, 0, 1)),
    ("gpu.numpy(force=True)", (0, 1, 1)),
    ("gpu[gpu > 1]; torch.cuda.synchronize()", (0, 0, 2)),
    ("trained('cuda')", (5, 0, 5)),
    ("e = torch.cuda.Event(); e.record(); e.synchronize()", (0, 0, 1)),
    ("torch.cuda.current_stream().synchronize()", (0, 0, 1)),
]
PINNING = [  # allocations of pinned memory, uploads from pageable memory
    ("host.cuda(); host.cuda(non_blocking=True); gpu.cpu()", (0, 2)),
    ("host.pin_memory().pin_memory().cuda()", (1, 0)),
    (
        "p = torch.empty(size=(2, 4), pin_memory=True); torch.stack([host] * 2, out=p).cuda()",
        (1, 0),
    ),
    ("torch.stack([host.pin_memory()] * 2).cuda()", (1, 1)),
]
UPLOAD = "p = host.pin_memory(); p.cuda(non_blocking=True)"
RACES = [
    ("gpu.to('cpu', non_blocking=True).numpy()", 1),
    ("gpu.to('cpu', non_blocking=True).pin_memory().sum()", 1),
    ("t = gpu.to('cpu', non_blocking=True)[1:]; torch.cuda.synchronize(); t.sum()", 0),
    ("t = gpu.to('cpu', non_blocking=True); gpu.sum().item(); assert t.sum() == 6", 0),
    ("assert gpu.to('cpu', non_blocking=True).cuda().sum() == 6", 0),
    ("p = host.pin_memory(); p.cuda(non_blocking=True); p.numpy()[0] = 5", 1),
    ("p = host.pin_memory(); p[host_index].cuda(non_blocking=True); p.zero_()", 0),
    ("host.cuda(non_blocking=True); host.zero_()", 0),
    ("gpu.to('cpu', non_blocking=True).to(torch.float64)", 1),
    ("t = gpu.to('cpu', non_blocking=True); t.cpu(); torch.zeros_like(t)", 0),
    (f"e = torch.cuda.Event(); {UPLOAD}; e.record(); e.synchronize(); p.zero_()", 0),
    (f"e = torch.cuda.Event(); e.record(); {UPLOAD}; e.synchronize(); p.zero_()", 1),
    (f"e = torch.cuda.Event(); {UPLOAD}; e.synchronize(); p.zero_()", 1),
    (f"{UPLOAD}; e = torch.cuda.current_stream().record_event(); e.wait(); p.zero_()", 1),
    (f"{UPLOAD}; assert torch.cuda.current_stream().record_event().query(); p.zero_()", 0),
]

pytestmark = pytest.mark.filterwarnings("ignore:To copy construct")


def own_draws(device):
    return torch.rand(3, device=device, generator=torch.Generator(device).manual_seed(1)).tolist()


def global_draws(device):
    torch.manual_seed(0)
    return torch.rand(3, device=device).tolist()


def trained(device):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 2)).to(device)
    inputs, optimizer = torch.randn(8, 4).to(device), torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(3):
        chosen = network(inputs).gather(1, (inputs[:, :1] > 0).long())
        optimizer.zero_grad()
        nn.functional.smooth_l1_loss(chosen, inputs[:, 1:2]).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
    return network(inputs).detach()


def gru_gradient(device):
    torch.manual_seed(0)
    gru = nn.GRU(3, 4).to(device)
    gru(torch.randn(5, 2, 3).to(device))[0].sum().backward()
    return gru.weight_hh_l0.grad.cpu().numpy()


def through_packed_gru(values):
    packed = nn.utils.rnn.pack_padded_sequence(values.view(2, 2, 1), [2, 1])
    return nn.utils.rnn.pad_packed_sequence(nn.GRU(1, 2).cuda()(packed)[0])


def reloaded(tensor, **options):
    file = io.BytesIO()
    torch.save(tensor, file)
    return torch.load(io.BytesIO(file.getvalue()), **options)


def scope(log):
    host, index = torch.arange(4.0), torch.tensor([0, 2])
    tensors = {"host": host, "gpu": host.cuda(), "host_index": index, "gpu_index": index.cuda()}
    log.events.clear()
    return globals() | {"copy": copy, "pickle": pickle, "np": np} | tensors


@pytest.mark.parametrize("code", HOLDS)
def test_holds(kind, code):
    setup, _, claim = code.rpartition("; ")
    with use_gpu(kind) as log:
        names = scope(log)
        exec(setup, names)
        assert eval(claim, names)


@pytest.mark.parametrize(
    ("setter", "on", "off"),
    [
        ("set_default_device", "cuda", None),
        ("set_default_tensor_type", "torch.cuda.FloatTensor", "torch.FloatTensor"),
    ],
)
@pytest.mark.filterwarnings("ignore:torch.set_default_tensor_type")
def test_the_gpu_can_be_the_default_device(kind, setter, on, off):
    with use_gpu(kind):
        getattr(torch, setter)(on)
        try:
            made = [torch.ones(2), torch.tensor([1.0]), nn.Linear(2, 1)(torch.randn(2))]
            kept = [torch.ones(2, device="cpu"), torch.from_numpy(np.ones(2)), made[0].cpu()]
            assert [t.is_cuda for t in (*made, *kept)] == [True] * 3 + [False] * 3
        finally:
            getattr(torch, setter)(off)
        assert torch.ones(2).is_cpu and torch.get_default_device().type == "cpu"


def test_the_gpu_can_be_the_default_device_of_a_block(kind):
    with use_gpu(kind):
        with torch.device("cuda"):
            made = [nn.Linear(2, 1)(torch.ones(2)), torch.ones(2, device="cpu")]
            with torch.device("cpu"):
                made.append(torch.ones(2))
        assert [t.is_cuda for t in (*made, torch.ones(2))] == [True, False, False, False]


@pytest.mark.parametrize(("code", "error"), REFUSED)
def test_is_refused(kind, code, error):
    with use_gpu(kind) as log:
        names = scope(log)
        with pytest.raises((RuntimeError, TypeError), match=error):
            exec(code, names)


def cost(log, code):
    exec(code, scope(log))
    return log.count("h2d"), log.count("d2h"), log.count("sync")


@pytest.mark.parametrize(("code", "expected"), COSTS)
def test_costs(kind, code, expected):
    with use_gpu(kind) as log:
        assert cost(log, code) == expected


@pytest.mark.parametrize(("code", "expected"), PINNING)
def test_pinning(kind, code, expected):
    with use_gpu(kind) as log:
        names = scope(log)
        with watching() as costs:
            exec(code, names)
    assert (costs.count("pin"), costs.count("pageable")) == expected


@pytest.mark.parametrize(("code", "expected"), COSTS)
def test_the_log_for_real_gpus_counts_the_same_on_top_of_the_simulation(code, expected):
    with simulated_gpu(), real_gpu() as log:
        assert cost(log, code) == expected


@pytest.mark.parametrize(("code", "hazards"), RACES)
def test_races_show_in_the_simulation(code, hazards):
    with simulated_gpu() as log:
        exec(code, scope(log))
    assert log.count("hazard") == hazards


def test_the_simulation_leaves_no_trace_even_after_an_error():
    generator = torch.Generator
    with pytest.raises(RuntimeError, match="ordinal"), simulated_gpu() as outer:
        with simulated_gpu() as inner:
            assert inner is outer
        torch.zeros(1, device="cuda:1")
    assert (torch.cuda.is_available(), torch.Generator) == (HAS_GPU, generator)


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_asking_for_a_real_gpu_never_falls_back():
    with pytest.raises(RuntimeError, match="no GPU"), real_gpu():
        pass


@pytest.mark.parametrize(
    "code",
    [
        *("host.cuda()", "host.to('cuda:0')", "host.pin_memory()", "torch.cuda.synchronize()"),
        *("torch.ones(1, pin_memory=True)", "torch.ones(1, device=torch.device('cuda'))"),
    ],
)
def test_a_gpu_can_be_hidden(kind, code):
    with use_gpu(kind) as log:
        names = scope(log)
        with without_cuda(has_mps=True):
            assert not torch.cuda.is_available() and names["host"].to("mps").is_meta
            with pytest.raises(RuntimeError, match="no CUDA GPU"):
                exec(code, names)
        exec(code, names)


LATE_IMPORTS = """
import sys, torch
from student_kit.gpu import simulated_gpu

def no_stand_in_is_kept():
    for name, module in list(sys.modules.items()):
        for value in list(vars(module).values()) if name.startswith("torch") else ():
            if type(value) in (type, type(no_stand_in_is_kept), type(stand_in)):
                assert not str(value.__module__).startswith("student_kit"), (name, value)

with simulated_gpu():
    stand_in = torch.Generator
    weight = torch.ones(2, device="cuda", requires_grad=True)
    assert "torch._dynamo" not in sys.modules
    weight.sum().backward()
    torch.optim.Adam([weight]).step()
    assert "torch._dynamo" in sys.modules and weight.is_cuda and torch.cuda.is_available()
no_stand_in_is_kept()
torch.optim.Adam([torch.ones(2, requires_grad=True)]).step()
"""


def test_torch_imports_its_slow_parts_only_when_needed_and_they_keep_no_stand_in():
    root = Path(student_kit.__file__).parents[1]
    subprocess.run([sys.executable, "-c", LATE_IMPORTS], cwd=root, check=True)


@pytest.mark.slow
def test_code_that_was_compiled_before_the_simulation_runs_in_it():
    double = torch.compile(lambda x: 2 * x)
    with simulated_gpu():
        assert double(torch.ones(2).cuda()).is_cuda


def test_a_misspelt_kind_is_not_counted_as_zero():
    with simulated_gpu() as log, pytest.raises(ValueError, match="h2d, d2h"):
        log.count("upload")
