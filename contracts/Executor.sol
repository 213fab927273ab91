// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.24;

import {Handles, Operation} from "./Handles.sol";

/// Names the values that contracts ask for, records who may use them, and checks the key holder's reveals.
/// It has no owner. Contracts call it through the library FHE.
contract Executor {
    using Handles for bytes32;

    enum Access { None, Allowed, Maker }

    /// The address that signs public reveals.
    address public immutable keyHolder;

    /// How many requests each contract has made. By this the coprocessor knows that it has missed none.
    mapping(address caller => uint256) public requestCount;

    mapping(bytes32 handle => mapping(address account => Access)) private access;
    mapping(bytes32 handle => bool) private published;
    mapping(bytes32 handle => mapping(address caller => bool)) private verified;

    event Requested(
        address indexed caller, uint256 indexed sequence, bytes32 handle, Operation operation, bytes32[3] operands
    );

    /// The key holder's address is zero.
    error NoKeyHolder();
    /// The account did not make the handle, and its maker has not allowed it.
    error NotAllowed(bytes32 handle, address account);
    /// Only the contract that made a handle may share it.
    error NotMaker(bytes32 handle, address account);
    /// A width, divisor, bound, size or position is out of range, or an unused operand is not zero.
    error BadOperand(bytes32 operand);
    /// The handle's maker has not called allowPublic.
    error NotPublic(bytes32 handle);
    /// The key holder did not sign this value for this handle.
    error BadSignature();
    /// The caller has verified this handle's reveal before.
    error AlreadyVerified(bytes32 handle);

    bytes32 private constant DOMAIN =
        keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)");
    bytes32 private constant PUBLIC_REVEAL = keccak256("PublicReveal(bytes32 handle,uint256 value)");
    /// Half the order of secp256k1. Each signature has a twin whose s is above this (EIP-2).
    uint256 private constant HALF_ORDER = 0x7fffffffffffffffffffffffffffffff5d576e7357a4501ddfe92f46681b20a0;

    constructor(address keyHolder_) {
        if (keyHolder_ == address(0)) revert NoKeyHolder();
        keyHolder = keyHolder_;
    }

    /// Asks for a value and gives its handle, which is a hash of all that decides the value.
    function request(Operation operation, bytes32 a, bytes32 b, bytes32 c) external returns (bytes32 handle) {
        uint8 kind = resultKind(operation, a, b, c);
        uint256 sequence = requestCount[msg.sender]++;
        uint256 draw = operation >= Operation.Random && operation <= Operation.Shuffle ? sequence : 0;
        uint256 hash = uint256(keccak256(abi.encode(block.chainid, this, msg.sender, operation, a, b, c, draw)));
        if (kind == Handles.DECK) hash = ((hash >> 16) << 16) | ((uint256(a) - 1) << 8);
        handle = bytes32(((hash >> 8) << 8) | kind);
        access[handle][msg.sender] = Access.Maker;
        emit Requested(msg.sender, sequence, handle, operation, [a, b, c]);
    }

    /// Lets an account see the value, or a contract compute with it. This cannot be undone.
    function allow(bytes32 handle, address account) external {
        if (handle.isPlain()) return;
        checkMaker(handle);
        if (access[handle][account] == Access.None) access[handle][account] = Access.Allowed;
    }

    /// Lets anyone get the value from the key holder, signed. This cannot be undone.
    function allowPublic(bytes32 handle) external {
        if (handle.isPlain()) return;
        checkMaker(handle);
        if (handle.kind() == Handles.DECK) revert Handles.WrongType(handle);
        published[handle] = true;
    }

    function isAllowed(bytes32 handle, address account) public view returns (bool) {
        return handle.isPlain() || access[handle][account] != Access.None;
    }

    function isPublic(bytes32 handle) public view returns (bool) {
        return handle.isPlain() || published[handle];
    }

    /// Reverts unless the key holder signed this value, and the caller has not verified this handle before.
    function verifyReveal(bytes32 handle, uint256 value, bytes calldata signature) external {
        if (!isPublic(handle)) revert NotPublic(handle);
        if (verified[handle][msg.sender]) revert AlreadyVerified(handle);
        if (signature.length != 65) revert BadSignature();
        (bytes32 r, bytes32 s) = abi.decode(signature, (bytes32, bytes32));
        bytes32 domain = keccak256(abi.encode(DOMAIN, keccak256("fheather"), keccak256("1"), block.chainid, this));
        bytes32 message = keccak256(abi.encode(PUBLIC_REVEAL, handle, value));
        bytes32 digest = keccak256(abi.encodePacked("\x19\x01", domain, message));
        if (uint256(s) > HALF_ORDER) revert BadSignature();
        if (ecrecover(digest, uint8(signature[64]), r, s) != keyHolder) revert BadSignature();
        verified[handle][msg.sender] = true;
    }

    /// Refuses whatever the coprocessor could not evaluate. Widths, sizes and positions are bare numbers.
    function resultKind(Operation operation, bytes32 a, bytes32 b, bytes32 c) private view returns (uint8) {
        if (operation == Operation.Select) {
            if (widthOf(a) != Handles.BOOL) revert Handles.WrongType(a);
            return commonWidth(b, c);
        }
        check(c == 0, c);
        if (operation <= Operation.Xor) return binaryKind(operation, a, b);
        if (operation == Operation.Cast) {
            widthOf(a);
            check(Handles.isWidth(uint256(b)), b);
            return uint8(b[31]);
        }
        if (operation == Operation.Deal) {
            checkAllowed(a);
            if (a.kind() != Handles.DECK) revert Handles.WrongType(a);
            check(uint256(b) <= uint8(a[30]), b);
            return 8;
        }
        check(b == 0, b);
        if (operation == Operation.Not) return widthOf(a);
        if (operation == Operation.Random) {
            check(Handles.isWidth(uint256(a)), a);
            return uint8(a[31]);
        }
        if (operation == Operation.RandomBelow) {
            check(a.isPlain() && a.plainValue() != 0 && a.kind() != Handles.BOOL, a);
            return a.kind();
        }
        check(a != 0 && uint256(a) <= 256, a);
        return Handles.DECK;
    }

    function binaryKind(Operation operation, bytes32 a, bytes32 b) private view returns (uint8) {
        uint8 width = commonWidth(a, b);
        if (width == Handles.BOOL && operation < Operation.Eq) revert Handles.WrongType(a);
        if (operation == Operation.Div || operation == Operation.Rem) check(b.isPlain() && b.plainValue() != 0, b);
        return operation >= Operation.Lt && operation <= Operation.Ne ? Handles.BOOL : width;
    }

    function commonWidth(bytes32 a, bytes32 b) private view returns (uint8 width) {
        width = widthOf(a);
        if (widthOf(b) != width) revert Handles.WrongType(b);
    }

    /// The width of a value that the caller may use.
    function widthOf(bytes32 handle) private view returns (uint8 width) {
        checkAllowed(handle);
        width = handle.kind();
        if (width == Handles.DECK) revert Handles.WrongType(handle);
    }

    function checkAllowed(bytes32 handle) private view {
        if (!isAllowed(handle, msg.sender)) revert NotAllowed(handle, msg.sender);
    }

    function checkMaker(bytes32 handle) private view {
        if (access[handle][msg.sender] != Access.Maker) revert NotMaker(handle, msg.sender);
    }

    function check(bool sound, bytes32 operand) private pure {
        if (!sound) revert BadOperand(operand);
    }
}
