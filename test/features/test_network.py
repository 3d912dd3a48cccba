import cv2
import numpy as np
import onnx
import pytest

from vidrec_ros import VidrecError, load_model
from vidrec_ros.features.graph import RGB_MEAN, RGB_SPREAD, Graph
from vidrec_ros.features.learned import Network, open_session
from vidrec_ros.features.network import BLOCKS, DINOV2
from vidrec_ros.features.portable import portable
from vidrec_ros.geometry import unit
from vidrec_ros.synthetic import Clip, arc, carton, place


@pytest.fixture(scope="module")
def image():
    return cv2.resize(Clip([place(carton())], arc(30)).render(0)[0].image, (16 * 14, 12 * 14))


def test_tokens_move_with_the_image(model_path, image):
    network = Network.from_model(load_model(model_path))
    tokens, shifted = network.tokens(image), network.tokens(np.roll(image, 3 * 14, 1))
    assert tokens.shape == (12, 16, 384)
    assert np.mean(np.sum(tokens[:, 3:10] * shifted[:, 6:13], 2)) > 0.85 > np.mean(np.sum(tokens * shifted, 2))


def test_an_unknown_provider_is_refused(model_path):
    with pytest.raises(VidrecError, match=r"choose one of .*CPUExecutionProvider"):
        Network.from_model(load_model(model_path), "Abacus")


def test_other_providers_get_standard_operators_that_give_the_same_tokens(model_path, image):
    arrays = load_model(model_path).network
    rewritten = portable(arrays["graph"].tobytes())
    assert {node.domain for node in onnx.load_from_string(rewritten).graph.node} == {""}
    tokens = Network(arrays | {"graph": np.frombuffer(rewritten, np.uint8)}).tokens(image)
    assert np.sum(tokens * Network(arrays).tokens(image), 2).mean() > 0.98


@pytest.mark.parametrize(("heads", "tokens"), [(1, 1), (2, 7), (6, 5)])
def test_rewritten_attention_and_gelu_are_exact(heads, tokens):
    graph, rng = Graph(), np.random.default_rng(0)
    given = {name: rng.normal(size=(1, tokens, 24)).astype(np.float32) for name in "qkv"}
    inputs = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, "n", 24]) for name in given]
    original = graph.serialised("block", inputs, [graph.gelu(graph.attention(*given, heads))])
    expected, found = (open_session(it).run(None, given)[0] for it in (original, portable(original)))
    assert found == pytest.approx(expected, abs=1e-5)


def test_tokens_are_those_of_transformers(model_path, image):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    reference, network = (
        transformers.AutoModel.from_pretrained(DINOV2.repository),
        Network.from_model(load_model(model_path)),
    )
    pixels = torch.tensor((image[..., ::-1] - RGB_MEAN) / RGB_SPREAD).float().permute(2, 0, 1)[None]
    with torch.no_grad():
        hidden = reference(pixels, output_hidden_states=True).hidden_states[BLOCKS]
        expected = reference.layernorm(hidden)[0, 1:].numpy()
    expected = unit(expected - expected @ network.place_axes.T @ network.place_axes)
    assert np.sum(expected * network.tokens(image).reshape(expected.shape), 1).mean() > 0.97
