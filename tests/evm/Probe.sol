// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.24;

import "fheather/contracts/FHE.sol";

/// Calls the library for the tests. Each value that it keeps is allowed to the sender, and named in an event.
contract Probe {
    using FHE for *;

    event Kept(bytes32 handle);
    event Gas(string call, uint256 gas);

    edeck private deck;
    euint8 private unset;

    constructor(address executor) {
        FHE.setExecutor(executor);
    }

    function draw() external {
        keep(FHE.randEuint8());
    }

    /// Requests that cost the server next to nothing.
    function constants(uint8 from, uint8 count) external {
        for (uint8 i = 0; i < count; i++) keep(FHE.asEuint8(from + i).add(1));
    }

    function integers() external {
        (euint8 a, euint8 b) = (FHE.randEuint8(), FHE.randEuint8());
        euint8[18] memory values = [
            a, b, a.add(b), a.sub(b), a.mul(b), a.min(b), a.max(b), a.and(b), a.or(b), a.xor(b), a.not(),
            a.div(7), a.rem(7), a.add(200), FHE.sub(5, a), a.lt(b).select(a, FHE.asEuint8(9)), unset.add(b),
            FHE.asEuint8(77)
        ];
        for (uint256 i = 0; i < values.length; i++) keep(values[i]);
        ebool[8] memory facts = [a.lt(b), a.le(b), a.gt(b), a.ge(b), a.eq(b), a.ne(b), a.le(a), a.lt(a)];
        for (uint256 i = 0; i < facts.length; i++) keep(facts[i].asEuint8());
    }

    function widths() external {
        (euint64 x, ebool p) = (FHE.randEuint64(), FHE.randEbool());
        keep(x.handleOf());
        keep(p.handleOf());
        keep(x.xor(type(uint64).max).handleOf());
        keep(x.asEuint32().handleOf());
        keep(x.asEuint16().asEuint64().handleOf());
        keep(x.asEuint8().asEbool().handleOf());
        keep(p.not().or(false).eq(true).handleOf());
        keep(p.select(FHE.asEuint16(300), FHE.asEuint16(400)).handleOf());
        keep(FHE.asEbool(true).select(p, FHE.asEbool(false)).handleOf());
        keep(FHE.randEuint8(1));
        keep(FHE.randEuint16(6).handleOf());
    }

    function shuffle(uint256 size) external {
        deck = FHE.shuffle(size);
    }

    function deal(uint256[] calldata positions) external {
        for (uint256 i = 0; i < positions.length; i++) keep(deck.deal(positions[i]));
    }

    function increment(euint8 x) external {
        keep(x.add(1));
    }

    function share(euint8 x, address account) external {
        x.allow(account);
    }

    function publish(euint8 x) external {
        x.allowPublic();
    }

    function settle(euint8 x, uint8 value, bytes calldata signature) external {
        x.verifyReveal(value, signature);
    }

    /// The first request of a transaction also pays for reaching the executor, so it is measured apart.
    function measure() external {
        uint256 start = gasleft();
        euint8 a = FHE.randEuint8();
        start = lap("first", start);
        euint8 b = FHE.randEuint8();
        start = lap("randEuint8()", start);
        FHE.randEuint8(6);
        start = lap("randEuint8(bound)", start);
        edeck cards = FHE.shuffle(52);
        start = lap("shuffle", start);
        cards.deal(0);
        start = lap("deal", start);
        a.add(b);
        start = lap("add", start);
        a.div(3);
        start = lap("div", start);
        ebool less = a.lt(b);
        start = lap("lt", start);
        a.not();
        start = lap("not", start);
        a.asEuint64();
        start = lap("asEuint64", start);
        less.select(a, b);
        start = lap("select", start);
        a.allow(msg.sender);
        start = lap("allow", start);
        a.isAllowed(msg.sender);
        start = lap("isAllowed", start);
        a.allowPublic();
        lap("allowPublic", start);
    }

    function measureReveal(euint8 x, uint8 value, bytes calldata signature) external {
        uint256 start = gasleft();
        x.verifyReveal(value, signature);
        lap("verifyReveal", start);
    }

    function lap(string memory call, uint256 start) private returns (uint256) {
        emit Gas(call, start - gasleft());
        return gasleft();
    }

    function keep(euint8 x) private {
        x.allow(msg.sender);
        emit Kept(x.handleOf());
    }

    function keep(bytes32 handle) private {
        uint8 width = Handles.kind(handle);
        if (width == 1) ebool.wrap(handle).allow(msg.sender);
        if (width == 16) euint16.wrap(handle).allow(msg.sender);
        if (width == 32) euint32.wrap(handle).allow(msg.sender);
        if (width == 64) euint64.wrap(handle).allow(msg.sender);
        emit Kept(handle);
    }
}
